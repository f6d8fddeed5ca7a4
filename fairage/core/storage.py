"""Atomic writes, and the format version. A stage that only copies needs no more, nor pandas."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairage.core.errors import FairageError

if TYPE_CHECKING:
    from pandas import DataFrame

FORMAT_VERSION = 1


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{path.name}")
    scratch.unlink(missing_ok=True)  # a killed writer leaves one
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_version(path: Path, version: object) -> None:
    if version != FORMAT_VERSION:
        raise FairageError(
            f"{path} has format version {version}, and this fairage reads version "
            f"{FORMAT_VERSION}. Use a file that fairage wrote, or upgrade fairage."
        )


def write_csv(path: Path, table: "DataFrame") -> None:
    """Write a view for people. Text that a spreadsheet would run as a formula gets a quote."""
    with atomic(path) as scratch:
        table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True).to_csv(scratch, index=False)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any]) -> None:
    stamped = {"format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(stamped, indent=2, allow_nan=False) + "\n")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
