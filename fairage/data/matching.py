"""Give each listed image its labels, as text: from its own row, a label table or its name."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES
from fairage.data.inventory import COLUMNS_ADVICE, UNREAD_TABLE, Inventory, LabelTable, ListedImage
from fairage.data.label_tables import FileFinder
from fairage.data.names import NO_UTKFACE_NAME, labels_from_name, split_from_name
from fairage.data.tables import plain

LABELS = ["age", "gender", "race", "person", "split"]
_UTKFACE_CODES = {"gender": GENDERS, "race": RACES}


class Matched(NamedTuple):
    images: pd.DataFrame  # `dataset`, `name`, `sha256`, `problem`, and LABELS; blank if not given
    absent: list[tuple[str, str]]  # file and reason, for rows of a table that found no image


def match_labels(inventory: Inventory) -> Matched:
    images = inventory.images
    problems = [image.problem for image in images]
    rows = {n: dict(image.own_labels) for n, image in enumerate(images) if image.own_labels}
    absent = []
    finders = {owner: _finder(images, owner) for owner in {t.dataset for t in inventory.tables}}
    for table in inventory.tables:
        absent += _match_table(table, finders[table.dataset], rows, problems)
    if inventory.tables and not rows:
        _stop_for_no_match(inventory.tables[0], images)

    labels = []
    for number, image in enumerate(images):
        named = {}
        try:
            named = labels_from_name(image.name)
        except ValueError as error:
            problems[number] = problems[number] or ("" if number in rows else str(error))
        labels.append(_combined(named, rows[number]) if number in rows else named)
    table = pd.DataFrame([image[:3] for image in images], columns=["dataset", "name", "sha256"])
    table["problem"] = pd.Series(problems, dtype=str)
    table[LABELS] = pd.DataFrame(labels, columns=LABELS, dtype=object).fillna("").astype(str)
    table["split"] = [
        row.get("split") or split_from_name(i.name) for row, i in zip(labels, images, strict=True)
    ]
    _mark_unlabelled(table, pd.Series(map(bool, labels), dtype=bool), bool(inventory.tables))
    return Matched(table, absent)


def _finder(images: Sequence[ListedImage], dataset: str | None) -> FileFinder:
    return FileFinder(
        {
            number: f"{image.dataset}/{image.name}"
            for number, image in enumerate(images)
            if dataset in (None, image.dataset)
        }
    )


def _match_table(
    table: LabelTable, finder: FileFinder, rows: dict[int, dict[str, str]], problems: list[str]
) -> list[tuple[str, str]]:
    """Add the table's rows to `rows`, and return those that name no image."""
    absent = []
    folder = posixpath.join(table.dataset or "", posixpath.dirname(table.name))
    for row in table.rows.to_dict("records"):
        written = row.pop("file")
        found = finder.find(written, folder) if written else []
        if not found:
            absent.append((written, f"{table.name} lists it, but there is no such file"))
        for number in found:
            before = rows.setdefault(number, {})
            if len(found) > 1:
                problems[number] = f"{written!r} in {table.name} fits {len(found)} files"
            elif any(plain(before.get(k) or v) != plain(v) for k, v in row.items() if v):
                problems[number] = f"it has rows with different labels, one in {table.name}"
            before |= {key: value for key, value in row.items() if value or key not in before}
    return absent


def _combined(named: dict[str, str], row: dict[str, str]) -> dict[str, str]:
    """The table's word counts. A bare code in it is understood where the name confirms it."""
    for key, words in _UTKFACE_CODES.items():
        if key in named and row.get(key) == str(words.index(named[key])):
            row = {**row, key: named[key]}
    return {**row, **named} | {key: value for key, value in row.items() if value}


def _mark_unlabelled(table: pd.DataFrame, labelled: pd.Series, any_tables: bool) -> None:
    """Among labelled images, one without labels is a stray. Only a whole source may lack them."""
    in_labelled_source = labelled.groupby(table["dataset"]).transform("any").astype(bool)
    unread = table[~in_labelled_source & table["problem"].str.startswith(UNREAD_TABLE)]
    if len(unread):  # going on would put a model's guesses in place of the user's labels
        name, problem = unread.iloc[0][["name", "problem"]]
        raise FairageError(f"{name}: {problem}. {COLUMNS_ADVICE} Or remove the table.")
    reason = "no label table has a row for it" if any_tables else NO_UTKFACE_NAME
    table["stray"] = pd.Series(reason, table.index).where(in_labelled_source & ~labelled, "")


def _stop_for_no_match(table: LabelTable, images: Sequence[ListedImage]) -> None:
    if table.rows.empty:
        raise FairageError(f"{table.name} has a header and no rows.")
    example = (
        f"the files have names such as {images[0].name!r}" if images else "there are no images"
    )
    raise FairageError(
        f"No row of {table.name} names an image: it has {table.rows['file'].iloc[0]!r}, and "
        f"{example}. Give the images as a source too, or name the right column in `columns`."
    )
