"""DVC's stages as Prefect tasks."""

import os
import re
import subprocess
import sysconfig
import time
from collections import deque

import networkx
from dvc.repo import Repo
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

PROGRESS_EVERY_SECONDS = 15
_PROGRESS_BAR = re.compile(r"\[\d[\d:]*[<,].*\]$")
_DVC_ADVICE = re.compile(r"To track the changes|git add|To enable auto|dvc config|Use `dvc push`")


def stage_graph() -> dict[str, list[str]]:
    """Each stage's direct upstream stages, in an order in which the stages can run."""
    with Repo() as repo:
        graph = repo.index.graph
        return {
            stage.addressing: [upstream.addressing for upstream in graph.successors(stage)]
            for stage in networkx.dfs_postorder_nodes(graph)
        }


@task(task_run_name="{name}", cache_policy=NO_CACHE)  # DVC is the only cache
def run_stage(name: str) -> str:
    """Bring one stage up to date, and forward its output to the task's log."""
    logger = get_run_logger()
    # Stages call `python`, which must be this environment's even if it is not activated.
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    last_lines: deque[str] = deque(maxlen=5)
    progress_due = 0.0
    with subprocess.Popen(
        ["dvc", "repro", "--single-item", name],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env={**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"},
    ) as process:
        for line in map(str.strip, process.stdout or ()):
            if _PROGRESS_BAR.search(line):
                if time.monotonic() < progress_due:
                    continue
                progress_due = time.monotonic() + PROGRESS_EVERY_SECONDS
            if line and not _DVC_ADVICE.match(line):
                logger.info("%s", line)
                last_lines.append(line)
    if process.returncode:
        raise RuntimeError(f"The stage {name} failed:\n" + "\n".join(last_lines))
    return name
