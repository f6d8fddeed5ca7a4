"""Stored tables and JSON. Each carries a format version and is written atomically."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairage.core.errors import FairageError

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


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write Parquet. `table.attrs` is stored with it."""
    stamped = table.copy(deep=False)
    stamped.attrs = {**table.attrs, "format_version": FORMAT_VERSION}
    with atomic(path) as scratch:
        stamped.to_parquet(scratch, index=False)


def write_wide_table(path: Path, table: pd.DataFrame, name: str, parts: Iterable[Any]) -> None:
    """`write_table` with one more column, too large to hold at once.

    `parts` are contiguous arrays. Their rows, as raw bytes, are the column's cells in order.
    """
    narrow = pa.Table.from_pandas(table, preserve_index=False)
    attrs = json.dumps({**table.attrs, "format_version": FORMAT_VERSION})
    metadata = {**narrow.schema.metadata, b"PANDAS_ATTRS": attrs}
    schema = narrow.schema.append(pa.field(name, pa.binary())).with_metadata(metadata)
    packed = dict.fromkeys(("use_dictionary", "write_statistics"), narrow.column_names)
    with (
        atomic(path) as scratch,
        pq.ParquetWriter(scratch, schema, compression="none", **packed) as out,
    ):
        start = 0
        for part in parts:
            buffers = [None, pa.py_buffer(part)]
            cells = pa.Array.from_buffers(pa.binary(part[0].nbytes), len(part), buffers)
            rows = narrow.slice(start, len(part)).append_column(name, cells.cast(pa.binary()))
            out.write_table(rows)
            start += len(part)


def read_table(path: Path, **parquet_options: Any) -> pd.DataFrame:
    table = pd.read_parquet(path, **parquet_options)
    check_version(path, table.attrs.get("format_version"))
    return table


def write_csv(path: Path, table: pd.DataFrame) -> None:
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
