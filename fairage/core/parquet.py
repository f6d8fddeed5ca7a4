"""Stored tables: Parquet files with a format version."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairage.core.storage import FORMAT_VERSION, atomic, check_version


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
