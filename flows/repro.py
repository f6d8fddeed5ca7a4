"""What every flow does: `dvc repro` of its part of the graph, a task per stage."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fairage.core.errors import FairageError
from fairage.workspace.template import require_current
from flows.logs import Progress
from flows.pages import publish
from flows.sibling import workspace_for
from flows.stages import run_stage, stage_graph, stale_stages
from flows.turns import own_turn

VERSION = version("fairage")


def repro(wanted: Mapping[str, Any], *targets: str) -> Path:
    """Returns the workspace that holds the results."""
    require_current(Path())
    with own_turn():
        workspace = workspace_for(wanted)
        graph, progress = stage_graph(workspace, targets), Progress("Stages done")
        if not graph:
            raise FairageError(f"params.yaml lists nothing to {targets[0]}.")
        stale, ran_since = stale_stages(workspace), False
        done: dict[str, Any] = {}
        # One at a time, as each stage uses every core; and in this thread, which a cancel reaches.
        for name, upstream in graph.items():
            if ran_since and name not in stale:
                stale, ran_since = stale_stages(workspace), False
            earlier = [done[stage] for stage in upstream]
            done[name] = run_stage(
                name, workspace, name in stale, wait_for=earlier, return_state=True
            )
            done[name].result()
            ran_since |= name in stale
            publish(name, workspace)
            progress.show(100 * len(done) / len(graph))
    return workspace
