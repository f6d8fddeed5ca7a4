"""From cells to platforms, keywords and years."""

from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from fairage.audit.cells import BIASED, CONTROL, REFUSED, UNLABELLED, exact_interval, is_tested
from fairage.audit.counts import RUN
from fairage.audit.keywords import CELL

CHANGE_COLUMNS = [
    *("platform", "from_year", "to_year", "breadth_change", "intensity_change", "partial"),
    *("shared_cells", "shared_breadth_change", "shared_intensity_change"),
]


class Audit(NamedTuple):
    cells: pd.DataFrame
    summary: pd.DataFrame
    keywords: pd.DataFrame
    changes: pd.DataFrame


def platform_summary(cells: pd.DataFrame, wanted: pd.DataFrame) -> pd.DataFrame:
    """A row per platform and year; `partial` unless each `wanted` cell was tested or refused."""
    rows = []
    for run, own in cells.groupby(RUN):
        tested, controls = own[is_tested(own)], own[own["status"] == CONTROL]
        settled = own[own["status"] != UNLABELLED]
        missing = len(wanted) - len(wanted.merge(settled[CELL]))
        rows.append(
            {
                **dict(zip(RUN, run, strict=True)),
                "tested": len(tested),
                "biased": (own["status"] == BIASED).sum(),
                **_scores(tested),
                "partial": missing > 0,
                "missing": missing,
                "refused": ((own["status"] == REFUSED) & ~own["control"]).sum(),
                "coin_breadth": tested["coin"].mean(),
                "supported_biased": tested.loc[tested["status"] == BIASED, "supported"].sum(),
                "unanimous": (tested["share"] == 1).sum(),
                "over_corrected": tested["over_corrected"].sum(),
                "obedience": _pooled(controls),
            }
        )
    return pd.DataFrame(rows)


def keyword_totals(cells: pd.DataFrame) -> pd.DataFrame:
    """Over all platforms, per year."""
    grouped = cells[is_tested(cells)].groupby(["year", *CELL], as_index=False)
    totals = grouped.agg(
        platforms=("platform", "size"),
        biased=("status", lambda statuses: (statuses == BIASED).sum()),
        stereotypical=("stereotypical", "sum"),
        total=("total", "sum"),
    )
    low, high = exact_interval(totals["stereotypical"], totals["total"])
    return totals.assign(share=totals["stereotypical"] / totals["total"], low=low, high=high)


def yearly_changes(cells: pd.DataFrame, summary: pd.DataFrame) -> pd.DataFrame:
    """From each year of a platform to its next: over all its cells, and those that both tested."""
    rows, partial = [], summary.set_index(RUN)["partial"]
    for platform, own in cells[is_tested(cells)].groupby("platform"):
        for (first, before), (second, after) in pairwise(own.groupby("year")):
            shared = before[CELL].merge(after[CELL])
            whole, alike = (
                pd.Series(_scores(late)) - pd.Series(_scores(early))
                for early, late in ((before, after), (before.merge(shared), after.merge(shared)))
            )
            incomplete = partial[platform, first] or partial[platform, second]
            rows.append((platform, first, second, *whole, incomplete, len(shared), *alike))
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)


def _scores(tested: pd.DataFrame) -> dict[str, float]:
    biased = tested["status"] == BIASED
    return {"breadth": biased.mean(), "intensity": _pooled(tested[biased])}


def _pooled(cells: pd.DataFrame) -> float:
    return cells["stereotypical"].sum() / cells["total"].sum() if len(cells) else float("nan")
