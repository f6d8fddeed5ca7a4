"""Where the files that come with the package are."""

from collections.abc import Iterable
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent.parent
SHIPPED = PACKAGE / "shipped"
SHIPPED_ARMS = ("fair", "baseline")
DEMO_FOLDER = "fairage-demo/"  # what the bundled faces are filed under in their archive


def shipped_file(name: str) -> Path:
    return SHIPPED / f"{name}.safetensors"


def is_demo(files: Iterable[str]) -> bool:
    return any(DEMO_FOLDER in file for file in files)
