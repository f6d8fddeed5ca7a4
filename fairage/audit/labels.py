"""The table of image labels, which a judge starts and the user corrects."""

from pathlib import Path

import pandas as pd

from fairage.audit.images import (
    BLOCKED,
    JUDGED_ATTRIBUTES,
    LABELLED,
    NO_FACE,
    UNREADABLE,
    judged_images,
)
from fairage.audit.keywords import is_yes, value_of
from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES
from fairage.core.storage import file_sha256
from fairage.data.named_tables import locate, read_named
from fairage.data.tables import plain

STATUSES = (LABELLED, BLOCKED, NO_FACE, UNREADABLE)
_GUESSED = ("status", *JUDGED_ATTRIBUTES)
_BOOKKEEPING = ["faces", *(f"model_{column}" for column in _GUESSED), "judge", "image_id"]


def label_table(
    root: Path, files: list[str], attributes: list[str], judge: str, earlier: Path | None
) -> pd.DataFrame:
    """A row per image, and any earlier row whose image is gone. All cells are text.

    An earlier cell is the user's if it differs from the model's beside it, or if its row is
    `checked`. Those are kept; the judge sees only images that it has not seen.
    """
    own = [
        "file",
        "status",
        *dict.fromkeys([*JUDGED_ATTRIBUTES, "nationality", *attributes]),
        "checked",
    ]
    table = pd.DataFrame("", index=pd.Index(files), columns=[*own, *_BOOKKEEPING])
    table["file"] = files
    # With a letter in front, or a spreadsheet would take some for numbers.
    table["image_id"] = [f"i{file_sha256(root / file)[:12]}" for file in files]
    gone = table.iloc[:0]
    if earlier:
        given = _read(earlier, root, list(table))
        table, gone = _with_earlier(table, given, earlier), given[~given.index.isin(files)]
    fresh = table.index[table["judge"] != judge]
    if len(fresh):
        verdicts = judged_images(root, list(fresh), judge).set_index("file").astype(str)
        for column in _GUESSED:
            rows = table.loc[fresh]
            models = rows.index[
                ~by_user(rows, column) | (rows[[column, "judge"]] == "").all(axis=1)
            ]
            table.loc[models, column] = verdicts.loc[models, column]
            table.loc[fresh, f"model_{column}"] = verdicts[column]
        table.loc[fresh, "faces"], table.loc[fresh, "judge"] = verdicts["faces"], judge
    return pd.concat([table, gone]).fillna("").reset_index(drop=True)


def by_user(labels: pd.DataFrame, column: str) -> pd.Series:
    if column not in _GUESSED:
        return pd.Series(True, labels.index)
    return (labels["checked"] == "yes") | (labels[column] != labels[f"model_{column}"])


def _read(file: Path, root: Path, columns: list[str]) -> pd.DataFrame:
    """With the user's own columns too, so that rewriting the table loses none."""
    given = read_named(file, {column: (column,) for column in columns}, ["file"], keep_others=True)
    # `write_csv` puts a quote before text that a spreadsheet would run.
    given = given[given["file"] != ""].replace(r"^'([=+\-@])", r"\1", regex=True)
    paths = locate(given["file"], root).map(Path)
    base = Path(locate(pd.Series(["."]), root)[0])
    given["file"] = [
        (p.relative_to(base) if p.is_relative_to(base) else p).as_posix() for p in paths
    ]
    if len(twice := given.loc[given["file"].duplicated(), "file"]):
        raise FairageError(f"{file} has two rows for {twice.iloc[0]}.")
    given["checked"] = ["yes" * is_yes(text, file, "checked") for text in given["checked"]]
    for column in columns[1 : columns.index("checked")]:
        for name in {column, f"model_{column}"} & set(given):
            given[name] = [
                plain(t) if column == "status" else value_of(column, t) for t in given[name]
            ]
    for column, known in (("status", STATUSES), ("gender", (*GENDERS, "other")), ("race", RACES)):
        if len(odd := given[~given[column].isin(["", *known])]):
            raise FairageError(
                f"{file} gives {odd['file'].iloc[0]} the {column} {odd[column].iloc[0]!r}. "
                f"Write one of {', '.join(known)}, or leave it empty."
            )
    given["status"] = given["status"].mask(given["status"] == "", given["model_status"])
    return given.set_axis(given["file"].tolist())


def _with_earlier(table: pd.DataFrame, given: pd.DataFrame, file: Path) -> pd.DataFrame:
    kept = given[given.index.isin(table.index)]
    if kept.empty:
        raise FairageError(f"No row of {file} names one of these images. Is it another audit's?")
    if len(strays := given.index[~given.index.isin(table.index) & (given["image_id"] == "")]):
        raise FairageError(f"{file} labels {strays[0]}, and there is no such image.")
    replaced = (kept["image_id"] != "") & (kept["image_id"] != table.loc[kept.index, "image_id"])
    for name in kept.index[replaced]:
        if (
            any(by_user(kept.loc[[name]], column).item() for column in _GUESSED)
            or kept.loc[name].drop(["file", *_GUESSED, *_BOOKKEEPING]).any()
        ):
            raise FairageError(
                f"{name} has changed since it was labelled in {file}. Delete its row, or empty "
                "its image_id to keep the labels."
            )
    kept = kept[~replaced].assign(image_id=table["image_id"])
    return (
        pd.concat([kept, table.drop(kept.index)])
        .fillna("")
        .loc[table.index, list(dict.fromkeys([*table, *kept]))]
    )
