"""A small table that the user names on the command line, and the files that it refers to."""

import functools
import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from fairage.core.errors import FairageError
from fairage.data.files import TABLE_SUFFIXES, read_file, suffix_of
from fairage.data.label_tables import header_places
from fairage.data.tables import plain, read_rows


def read_named(
    file: Path,
    headers: Mapping[str, Sequence[str]],
    required: Sequence[str],
    own_names: Mapping[str, str] | None = None,
    keep_others: bool = False,
) -> pd.DataFrame:
    """A column of text per role in `headers`, empty where the table has none."""
    if unknown := set(own_names or ()) - set(headers):
        raise FairageError(f"There is no column {min(unknown)!r}, only {', '.join(headers)}.")

    def columns_in(row: Sequence[str]) -> dict[str, int]:
        places = header_places(row, headers, own_names or {})
        if not places.keys() >= set(required):
            return {}
        others = {cell: n for n, cell in enumerate(row) if cell and n not in places.values()}
        return others | places if keep_others else places

    try:
        if suffix_of(file.name) not in TABLE_SUFFIXES:
            raise ValueError(f"its name must end in one of {', '.join(TABLE_SUFFIXES)}")
        table = read_rows(file.name, read_file(file), columns_in)
    except ValueError as error:
        raise FairageError(
            f"{file} cannot be used: {error}. It needs the columns {', '.join(required)}."
        ) from error
    if table.empty:
        raise FairageError(f"{file} has a header and no rows.")
    absent = dict.fromkeys(headers.keys() - set(table), "")
    return table.fillna("").assign(**absent)[list(dict.fromkeys([*headers, *table]))]


def spelt_once(names: pd.Series) -> pd.Series:
    """Names that differ only in case or spacing become the most common of their spellings."""
    keys = names.map({name: plain(name) for name in names.unique()})
    return names.groupby(keys).transform(lambda spellings: spellings.value_counts().index[0])


def locate(written: pd.Series, folder: Path) -> pd.Series:
    """Absolute paths. They are relative to `folder`, or all to the working folder if none is."""

    @functools.cache
    def entries(directory: Path) -> dict[str, list[Path]]:
        found: dict[str, list[Path]] = {}
        for entry in directory.iterdir() if os.path.isdir(directory) else ():  # noqa: PTH112
            found.setdefault(_folded(entry.name), []).append(entry)
        return found

    def existing(path: Path) -> Path:
        """In another letter case, as the table may come from Windows or macOS."""
        if os.path.exists(path) or path.parent == path:  # noqa: PTH110
            return path
        matches = entries(existing(path.parent)).get(_folded(path.name), [])
        return matches[0] if len(matches) == 1 else path

    def under(base: Path) -> dict[str, Path]:
        paths = {text: Path(os.path.expanduser(text.replace("\\", "/"))) for text in texts}  # noqa: PTH111
        return {text: existing(base.absolute() / path) for text, path in paths.items()}

    texts = [text for text in written.unique() if text]
    candidates = (under(base) for base in (folder, Path.cwd()))
    fitting = (paths for paths in candidates if any(map(os.path.exists, paths.values())))
    found = next(fitting, None) or under(folder)
    return written.map({"": "", **{text: os.path.normpath(path) for text, path in found.items()}})


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
