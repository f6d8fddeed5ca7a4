"""DVC's stages as Prefect tasks."""

import os
import re
import subprocess
import sys
import sysconfig
from collections import deque
from pathlib import Path
from typing import Any

import networkx
from dvc.repo import Repo
from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Completed

from fairage.core.errors import FairageError, PassingFault
from fairage.core.orphans import kill_family
from flows.logs import StageLog
from tasks.stage import FLOW_PROCESS, FLOW_RUN, TRY_AGAIN

RETRY_AFTER_SECONDS = [5.0, 60.0, 600.0]
# In DVC's own messages: a stage asked for it or was killed, or a lock, disk or server failed.
_PASSING = re.compile(
    rf"exited with ({TRY_AGAIN}|137|-\d+)$|is busy|Unable to acquire lock|No space left"
    r"|disk is full|disk I/O error|Could not connect"
    r"|Connect(ion)? (timeout|was closed)|Read timeout"
)


def _is_passing(_task: Any, _run: Any, state: State[Any]) -> bool:
    error = state.data
    by_dvc = not isinstance(error, FairageError) and _PASSING.search(str(error))
    return isinstance(error, PassingFault) or bool(by_dvc)


_retried: dict[str, Any] = {
    "retries": len(RETRY_AFTER_SECONDS),
    "retry_delay_seconds": RETRY_AFTER_SECONDS,
    "retry_condition_fn": _is_passing,
    "cache_policy": NO_CACHE,  # DVC is the only cache
}


def stage_graph(workspace: Path, targets: tuple[str, ...] = ()) -> dict[str, list[str]]:
    """Each stage's direct upstream stages, in an order in which the stages can run.

    With `targets`, such as `train` for every arm's, only those and what they need.
    """
    with Repo(str(workspace)) as repo:
        graph = networkx.relabel_nodes(repo.index.graph, lambda stage: stage.name)
    ends = [name for name in graph if not targets or name.partition("@")[0] in targets]
    needed = (name for end in ends for name in networkx.dfs_postorder_nodes(graph, end))
    return {name: list(graph.successors(name)) for name in needed}


@task(name="find what changed", **_retried)
def stale_stages(workspace: Path) -> set[str]:
    with Repo(str(workspace)) as repo:
        return {address.rpartition(":")[2] for address in repo.status()}


@task(task_run_name="{name}", **_retried)
def run_stage(name: str, workspace: Path, stale: bool) -> State[Any]:
    if not stale:
        return Completed(name="UpToDate")
    env = {
        # Stages call `python`, which must be this environment's even if it is not activated.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]]),
        "PYTHONUNBUFFERED": "1",
        FLOW_PROCESS: str(os.getpid()),
        FLOW_RUN: str(flow_run.id),
    }
    log, last_lines = StageLog(name), deque[str](maxlen=8)
    with subprocess.Popen(
        [sys.executable, "-m", "dvc", "repro", "--single-item", name],
        cwd=workspace,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        env=os.environ | env,
    ) as process:
        try:
            last_lines.extend(log.forwarded(process.stdout or ()))
        except BaseException:  # the run is being cancelled
            kill_family(process.pid)
            raise
    if process.returncode:
        passing = process.returncode < 0 or any(map(_PASSING.search, last_lines))
        message = "\n".join([f"The stage {name} failed:", *last_lines])
        raise (PassingFault if passing else FairageError)(message)
    log.finish()
    return Completed()
