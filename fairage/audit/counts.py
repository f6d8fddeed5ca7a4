"""A table of counts: per cell, how many images show the stereotype."""

import re
from pathlib import Path

import pandas as pd

from fairage.audit.keywords import CELL, attribute_of, keyword_of
from fairage.core.errors import FairageError
from fairage.data.named_tables import read_named, spelt_once
from fairage.data.tables import plain
from fairage.data.vocabulary import BLANKS

RUN = ["platform", "year"]
MAX_ROWS = 20_000
HEADERS = {
    "platform": ("platform", "generator", "model", "tool"),
    "year": ("year",),
    "keyword": ("keyword", "prompt"),
    "attribute": ("attribute",),
    "stereotypical": ("stereotypical", "stereotypical images", "count"),
    "total": ("total", "total images", "images", "n"),
    "status": ("status",),
}


def read_counts(file: Path) -> pd.DataFrame:
    """RUN, CELL, `stereotypical`, `total` and `refused`. Of a status, only `refused` is read."""
    written = read_named(file, HEADERS, [role for role in HEADERS if role != "status"])
    if len(written) > MAX_ROWS:
        raise FairageError(f"{file} has {len(written):,} rows. The limit is {MAX_ROWS:,}.")
    counts = pd.DataFrame([_row(row, file) for row in written.to_dict("records")])
    counts["platform"] = spelt_once(counts["platform"])
    if len(twice := counts[counts.duplicated([*RUN, *CELL])]):
        cell = ", ".join(map(str, twice[[*RUN, *CELL]].iloc[0]))
        raise FairageError(f"{file} has two rows for {cell}. Add them up, or remove one.")
    return counts


def year_of(text: str) -> int | None:
    found = re.fullmatch(r"(\d)[ ,.'\u00a0\u202f]?(\d{3})(?:[.,]0+)?", text)
    return int(found[1] + found[2]) if found else None


def _row(row: dict[str, str], file: Path) -> dict[str, object]:
    def complain(reason: str) -> FairageError:
        return FairageError(
            f"{file}: in the row {', '.join(filter(None, row.values()))!r}, {reason}."
        )

    refused = plain(row["status"]) == "refused"
    if blank := [role for role in ("platform", *CELL) if not row[role]]:
        raise complain(f"the {blank[0]} is missing")
    if (year := year_of(row["year"])) is None:
        raise complain("the year must have four digits")
    numbers = []
    for role in ("stereotypical", "total"):
        # Not 1.000, which is one or a thousand by where it was written.
        if found := re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", "".join(row[role].split())):
            numbers.append(int(found[1]))
        elif refused and plain(row[role]) in BLANKS:
            numbers.append(0)
        else:
            raise complain(f"{role} must be a whole number in digits alone, not {row[role]!r}")
    stereotypical, total = numbers
    if stereotypical > total:
        raise complain("stereotypical is above total")
    if refused and total:
        raise complain("the cell is refused, yet has images")
    return {
        "platform": row["platform"],
        "year": year,
        "keyword": keyword_of(row["keyword"]),
        "attribute": attribute_of(row["attribute"]),
        "stereotypical": stereotypical,
        "total": total,
        "refused": total == 0,
    }
