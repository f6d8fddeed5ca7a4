"""Time each feature as a command and as a function: python -m benchmarks.commands.

The inputs are made of the bundled faces. The large one is ten times the small one.
"""

import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks.timing import command, side_by_side
from fairage import api
from fairage.core.shipped import SHIPPED

SIZES = {"small": 1, "large": 10}
FACES, PHOTOS, AUDITED_CELLS = 140, 1, 100  # of the small input
FEATURES: dict[str, tuple[Callable[..., object], str]] = {
    "profile": (api.profile, "faces"),
    "balance": (api.balance, "faces"),
    "age": (api.age, "photos"),
    "probe": (api.probe, "faces"),
    "evaluate": (api.evaluate, "pairs.csv"),
    "audit": (api.audit, "counts.csv"),
}


def write_inputs(folder: Path, times: int) -> None:
    with zipfile.ZipFile(SHIPPED / "demo_faces.zip") as archive:
        names = archive.namelist()[:: SIZES["large"] // times][: FACES * times]
        archive.extractall(folder / "faces", names)
    (folder / "photos").mkdir()
    for number in range(PHOTOS * times):
        api.demo_face(number).resize((512, 512)).save(folder / f"photos/{number}.jpg")
    files = [f"faces/{name}" for name in names]
    pairs = pd.DataFrame({"source": files, "aged": files[::-1], "target_age": 60})
    pairs.to_csv(folder / "pairs.csv", index=False)
    cell = {"year": 2024, "keyword": "nurse", "attribute": "gender", "total": 12}
    cells = ({"platform": n, "stereotypical": n % 13, **cell} for n in range(AUDITED_CELLS * times))
    pd.DataFrame(cells).to_csv(folder / "counts.csv", index=False)


def cold_starts(folder: Path) -> None:
    jobs = {
        "import torch": command(sys.executable, "-c", "import torch"),
        "fairage age": command("fairage", "age", "photos", folder=folder),
        "fairage --help": command("fairage", "--help"),
    }
    side_by_side("cold process", jobs, repeats=5)


def both_ways(name: str, size: str, folder: Path) -> None:
    function, given = FEATURES[name]
    jobs = {
        "command": command("fairage", name, folder / given, "--out", folder / f"{name}-1"),
        "function": lambda: function(folder / given, out=folder / f"{name}-2"),
    }
    side_by_side(f"{name}, {size}", jobs, 1, warm_ups=0)


def main() -> None:
    for size, times in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            write_inputs(Path(scratch), times)
            if times == 1:
                cold_starts(Path(scratch))
            for name in FEATURES:
                both_ways(name, size, Path(scratch))


if __name__ == "__main__":
    main()
