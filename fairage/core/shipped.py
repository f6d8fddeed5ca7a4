"""Where the files that come with the package are."""

from pathlib import Path

SHIPPED = Path(__file__).parent.parent / "shipped"
SHIPPED_ARMS = ("fair", "baseline")


def shipped_file(name: str) -> Path:
    return SHIPPED / f"{name}.safetensors"
