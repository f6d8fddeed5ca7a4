"""Run a workspace's stages without DVC's bookkeeping, each forked from one import of its libraries.

That is several times quicker than `dvc repro`, which test_pipeline.py and test_team.py go through.
"""

import gc
import importlib
import multiprocessing
import runpy
import sys

import networkx
from dvc.repo import Repo

SLOW_TO_IMPORT = ("torch._dynamo", "pandas", "pyarrow.parquet", "scipy.stats", "matplotlib.figure")


def run_stage(command):
    sys.argv = command.split()[2:]
    runpy.run_module(sys.argv[0], run_name="__main__")


def main(target, alone=False):
    sys.path.insert(0, "")
    with Repo() as repo:
        graph = repo.index.graph
    (last,) = (stage for stage in graph if stage.name == target)
    for library in SLOW_TO_IMPORT:
        importlib.import_module(library)
    gc.freeze()  # or each stage's collections would copy all that it shares
    for stage in [last] if alone else networkx.dfs_postorder_nodes(graph, last):
        print(f"Running stage '{stage.name}'", flush=True)
        process = multiprocessing.get_context("fork").Process(target=run_stage, args=[stage.cmd])
        process.start()
        process.join()
        assert process.exitcode == 0
        assert all(output.exists for output in stage.outs)


if __name__ == "__main__":
    main(*sys.argv[1:])
