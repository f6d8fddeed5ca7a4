"""Time a preset from nothing, by DVC and by the flow: python -m benchmarks.pipeline.

DeepFace is left out as a judge, as it is from the presets' stated times.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

from benchmarks.timing import command, side_by_side
from fairage.workspace.init import init
from flows.changes import changed


def new_workspace(folder: Path, preset: str, source: Path | None) -> Path:
    file = init(folder).folder / "params.yaml"
    if source:
        wanted = {"preset": preset, "source": str(source.resolve()), "evaluate.deepface": False}
        file.write_text(
            yaml.safe_dump(changed(yaml.safe_load(file.read_bytes()), wanted), sort_keys=False)
        )
    return folder


def time_stages(folder: Path, preset: str) -> None:
    stage, began = "DVC's start", time.perf_counter()
    first = began
    with subprocess.Popen(["dvc", "repro"], cwd=folder, stdout=subprocess.PIPE, text=True) as dvc:
        for line in dvc.stdout or ():
            if found := re.match(r"Running stage '(.+)'", line):
                print(f"{stage:32} {time.perf_counter() - began:8.1f} s", flush=True)
                stage, began = found[1], time.perf_counter()
    if dvc.returncode:
        sys.exit(f"{stage} failed.")
    print(f"{stage:32} {time.perf_counter() - began:8.1f} s")
    print(f"{preset + ' by dvc repro':32} {time.perf_counter() - first:8.1f} s", flush=True)


def main(preset: str, source: Path | None, keep: Path | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PREFECT_HOME=scratch, PYTHONUNBUFFERED="1")
        folder = new_workspace(keep or Path(scratch, "dvc"), preset, source)
        time_stages(folder, preset)
        flow = sys.executable, "-m", "flows.pipeline"
        if source is None:  # the flow's few seconds a stage would be lost in a long run
            fresh = new_workspace(Path(scratch, "flow"), preset, source)
            side_by_side(preset, {"flow": command(*flow, folder=fresh)}, 1, warm_ups=0)
        idle = {
            "dvc repro": command("dvc", "repro", folder=folder),
            "flow": command(*flow, folder=folder),
        }
        side_by_side("nothing to do", idle, 3, warm_ups=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("preset", nargs="?", default="demo")
    parser.add_argument("source", nargs="?", type=Path, help="needed by every preset but demo")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the workspace")
    options = parser.parse_args()
    if options.preset != "demo" and not options.source:
        parser.error(f"{options.preset} needs a source")
    main(**vars(options))
