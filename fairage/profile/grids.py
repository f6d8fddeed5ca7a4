"""A profile's tables, as grids of text for the page."""

import numpy as np
import pandas as pd

from fairage.page.grid import Cell, Grid
from fairage.profile.findings import percent
from fairage.profile.quality import FAULTS, LOST

_UNDEFINED = Cell("–")


def _number(value: float, form: str) -> Cell:
    return _UNDEFINED if pd.isna(value) else Cell("∞" if np.isinf(value) else format(value, form))


def _share(value: float, detail: str = "") -> Cell:
    return _UNDEFINED if pd.isna(value) else Cell(percent(value), detail)


def _readable(by: str) -> str:
    return by.replace("age_band", "age").replace("_", " × ")


def share_grid(groups: pd.DataFrame, attribute: str) -> Grid:
    rows = []
    for _, row in groups[groups["by"] == attribute].iterrows():
        corrected = ""
        if pd.notna(row["low"]):
            low, high, counted = map(percent, row[["low", "high", "counted_share"]])
            corrected = f"{low} to {high}; as counted, {counted}"
        shares = _share(row["share"], corrected), _share(row["target_share"])
        faces, lacking, to_add = (_number(row[key], ",") for key in ("faces", "lacking", "to_add"))
        rows.append((row[attribute], [faces, *shares, lacking, to_add]))
    return Grid(_readable(attribute), ["Faces", "Share", "Target", "Lacking", "To add"], rows)


def cell_grid(groups: pd.DataFrame, down: list[str], across: str) -> Grid:
    """Each cell's faces, with what it lacks beneath."""
    by = "_".join([*down, across])
    cells = groups[groups["by"] == by]
    rows = [
        (
            ", ".join(names),
            [
                Cell(f"{c.faces:,}", f"lacks {c.lacking:,}" if c.lacking else "")
                for c in row.itertuples()
            ],
        )
        for names, row in cells.groupby(down, sort=False)
    ]
    return Grid(_readable(by).capitalize(), list(cells[across].unique()), rows)


def skew_grid(skew: pd.DataFrame) -> Grid:
    forms = {
        "imbalance_ratio": ",.1f",
        "entropy": ".2f",
        "distance": ".2f",
        "smallest_group": ",",
        "empty_groups": ",",
        "dependence": ".2f",
    }
    rows = [
        (_readable(row["by"]), [_number(row[key], form) for key, form in forms.items()])
        for _, row in skew.iterrows()
    ]
    return Grid("Skew", [key.replace("_", " ").capitalize() for key in forms], rows)


def quality_grid(quality: pd.DataFrame) -> Grid:
    rows = []
    for _, row in quality.iterrows():
        name = f"unknown {_readable(row['by'])}" if row["group"] == "unknown" else row["group"]
        sizes = _number(row["faces"], ","), _number(row["median_face_pixels"], ".0f")
        rows.append((name, [*sizes, *(_share(row[key]) for key in (LOST, *FAULTS))]))
    columns = ["Faces", "Pixels", "Lost", *(fault.capitalize() for fault in FAULTS)]
    return Grid("Quality", columns, rows)
