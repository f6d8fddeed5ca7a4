"""One file of a source, and the limits on it."""

import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 100_000_000
TOO_LARGE = f"the file is above the limit of {MAX_FILE_BYTES:,} bytes"
CACHE_FOLDER = ".fairage-faces"  # also marks the folder that holds it as an output, not data
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif"),
    *(".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".jp2"),
)
ARCHIVE_SUFFIXES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst")


class SourceFile(NamedTuple):
    name: str  # its path inside the source, with forward slashes
    content: bytes = b""
    problem: str = ""  # why it cannot be used, if that is known already
    labels: Mapping[str, str] | None = None  # of an image that was a row of a table


def suffix_of(name: str) -> str:
    return posixpath.splitext(name)[1].lower()


def is_label_table(source: str) -> bool:
    """By its name. Parquet is not counted, as it may hold the images too."""
    return suffix_of(source) in TABLE_SUFFIXES and suffix_of(source) != ".parquet"


def read_file(path: Path) -> bytes:
    """Raises ValueError, with why."""
    try:
        if not path.is_file():
            raise ValueError("it is not a file" if path.exists() else "there is no such file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise ValueError(f"it cannot be read: {error.strerror}") from error
