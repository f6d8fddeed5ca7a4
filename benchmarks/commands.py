"""Time the commands from a cold process: python -m benchmarks.commands [WORKSPACE]."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import Job, side_by_side
from fairage.photos.reading import demo_face


def command(*words: str | Path, folder: Path | None = None) -> Job:
    return lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True)


def main(workspace: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        photo = Path(scratch, "photo.jpg")
        demo_face().resize((512, 512)).save(photo)
        jobs = {
            "import torch": command(sys.executable, "-c", "import torch"),
            "fairage age": command("fairage", "age", photo, "--out", scratch),
            "fairage --help": command("fairage", "--help"),
        }
        if workspace:
            jobs["dvc repro, all done"] = command("dvc", "repro", folder=workspace)
        side_by_side("cold process", jobs, repeats=5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path, nargs="?", help="one whose pipeline has run")
    main(parser.parse_args().workspace)
