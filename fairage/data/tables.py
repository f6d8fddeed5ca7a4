"""Tables as people and spreadsheets save them: CSV, TSV, Excel, OpenDocument or Parquet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, islice

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from fairage.data.files import suffix_of

HEADER_WITHIN_ROWS = 50
SEPARATORS = ",;\t|"
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def cell_text(value: object) -> str:
    if value is None or value is pd.NA or value is pd.NaT or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return unicodedata.normalize("NFC", str(value)).strip("\ufeff\u200b").strip()


def plain(text: str) -> str:
    """Lower case, with any run of spaces, hyphens, slashes and underscores as one space."""
    return re.sub(r"[\s_/-]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip(" .")


def read_rows(
    name: str, content: bytes, columns_in: Callable[[Sequence[str]], Mapping[str, int]]
) -> pd.DataFrame:
    """The wanted columns as text, from every sheet that has a header. Empty rows are dropped.

    `columns_in` says where each wanted column is in a row, or nothing if it is not the header.
    """
    parts, first_line = [], ""
    try:
        for sheet in _sheets(name, content):
            rows = ([cell_text(cell) for cell in row] for row in sheet)
            for header in islice(filter(any, rows), HEADER_WITHIN_ROWS):
                first_line = first_line or ", ".join(header)[:200]
                if places := columns_in(header):
                    body = (row + [""] * len(header) for row in rows if row != header)
                    cells = [[row[place] for place in places.values()] for row in body]
                    parts.append(pd.DataFrame(filter(any, cells), columns=list(places), dtype=str))
                    break
    except (csv.Error, CalamineError, OSError) as error:
        raise ValueError(f"it is not a whole table: {error}") from error
    if not parts:
        raise ValueError(f"no header was found; it starts with {first_line!r}")
    return pd.concat(parts, ignore_index=True)


def _sheets(name: str, content: bytes) -> Iterator[Iterator[Sequence[object]]]:
    """A text file counts as one sheet per separator, of which only the right one has a header."""
    suffix = suffix_of(name)
    if suffix == ".parquet":
        table = pd.read_parquet(io.BytesIO(content))
        table = table.reset_index(drop=table.index.name is None)
        yield chain([list(table.columns)], table.itertuples(index=False))
    elif suffix in (".csv", ".tsv"):
        decoded = from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
        if decoded is None:
            raise ValueError("it is not text in UTF-8, UTF-16 or Windows-1252")
        for separator in SEPARATORS:
            text = io.StringIO(str(decoded), newline=None)
            yield csv.reader(text, delimiter=separator, skipinitialspace=True)
    else:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for sheet in workbook.sheet_names:
            yield iter(workbook.get_sheet_by_name(sheet, load_merged_cells=False).to_python())
