"""Time the demo in a new workspace, by DVC and by the flow: python -m benchmarks.pipeline."""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import command
from benchmarks.timing import side_by_side
from fairage.api import init


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = init(Path(scratch, "study")).folder
        os.environ["PREFECT_HOME"] = scratch
        dvc = {"dvc repro": command("dvc", "repro", folder=folder)}
        side_by_side("demo", dvc, 1, warm_ups=0)
        side_by_side("nothing to do", dvc, 3, warm_ups=0)
        flow = command(sys.executable, "-m", "flows.pipeline", folder=folder)
        side_by_side("nothing to do", {"flow, own server": flow}, 1, warm_ups=0)


if __name__ == "__main__":
    main()
