"""Parquet as Hugging Face's `datasets` writes it: a column of image bytes, beside the labels."""

import json
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from fairage.data.files import MAX_FILE_BYTES, TOO_LARGE, SourceFile
from fairage.data.tables import cell_text

_ROWS_AT_ONCE = 64


def parquet_files(name: str, file: IO[bytes]) -> Iterator[SourceFile]:
    """An image per row, named `name/ROW/ITS_OWN_NAME`; or the file itself, if it holds none."""
    try:
        table = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        images = next((field.name for field in table.schema_arrow if _is_image(field.type)), None)
        if images is None:
            file.seek(0)
            content = file.read(MAX_FILE_BYTES + 1)
            too_large = len(content) > MAX_FILE_BYTES
            yield SourceFile(name, problem=TOO_LARGE) if too_large else SourceFile(name, content)
            return
        classes = _class_names(table.schema_arrow)
        rows = (row for batch in table.iter_batches(_ROWS_AT_ONCE) for row in batch.to_pylist())
        for number, row in enumerate(rows):
            image = row.pop(images)
            image = image if isinstance(image, dict) else {"bytes": image}
            own_name = image.get("path") or row.get("__key__") or ""
            labels = {key: cell_text(_named(row[key], classes.get(key))) for key in row}
            row_name = f"{name}/{number}/{own_name.rpartition('/')[2]}".rstrip("/")
            problem = "" if image["bytes"] else "the row holds no image bytes"
            yield SourceFile(row_name, image["bytes"] or b"", problem, labels)
    except (pa.ArrowException, OSError) as error:
        yield SourceFile(name, problem=f"not a whole Parquet file: {error}")


def _is_image(kind: Any) -> bool:
    if pa.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return pa.types.is_binary(kind) or pa.types.is_large_binary(kind)


def _class_names(schema: Any) -> dict[str, list[str]]:
    """A `ClassLabel` column holds positions in a list of names, which the schema carries."""
    about = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = about.get("info", {}).get("features", {})
    return {column: kind["names"] for column, kind in features.items() if "names" in kind}


def _named(value: Any, names: list[str] | None) -> Any:
    if names is None or value is None:
        return value
    return names[value] if 0 <= value < len(names) else None
