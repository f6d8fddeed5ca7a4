"""The audit's report."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from fairage.audit.cells import CONTROL, is_tested
from fairage.audit.counts import RUN
from fairage.audit.findings import findings, percent
from fairage.audit.keywords import CELL
from fairage.audit.summary import Audit
from fairage.page.grid import Cell, Grid
from fairage.page.render import render_page

Row = dict[str, Any]


def render_audit(audit: Audit, **about: Any) -> str:
    cells, tested = audit.cells, audit.cells[is_tested(audit.cells)]
    return render_page(
        "audit/report.html.jinja",
        findings=findings(audit.summary),
        heat_map=_heat_map(cells[~cells["control"]]),
        summary=_grid("Platforms", audit.summary, RUN, _SUMMARY),
        keywords=_grid("Keywords", audit.keywords, [*CELL, "year"], _KEYWORDS),
        changes=_grid("Years", audit.changes, ["platform", "from_year", "to_year"], _CHANGES),
        rates=_grid("Base rates", tested.dropna(subset="base_rate"), [*RUN, *CELL], _RATES),
        controls=_grid("Controls", cells[cells["control"]], [*RUN, "keyword"], _CONTROLS),
        cells=_grid("Every cell", tested, [*RUN, *CELL], _CELLS),
        images=cells.filter(["total", "model_labelled", "blocked", "unlabelled"]).sum().to_dict(),
        **about,
    )


def _points(change: float) -> Cell:
    return Cell("undefined" if pd.isna(change) else f"{100 * change:+.1f} points")


def _share(row: Row) -> Cell:
    if not row["total"]:
        return Cell(row["status"])
    return Cell(f"{row['stereotypical']:,} of {row['total']:,}", _range(row["low"], row["high"]))


def _range(low: float, high: float) -> str:
    return f"{100 * low:.0f} to {percent(high, 0)}"


def _count(column: str) -> Callable[[Row], Cell]:
    return lambda row: Cell(f"{row[column]:,}")


def _yes(column: str) -> Callable[[Row], Cell]:
    return lambda row: Cell("yes" if row[column] else "no")


Columns = Mapping[str, Callable[[Row], Cell]]
_SUMMARY: Columns = {
    "Biased": lambda r: Cell(
        f"{r['biased']} of {r['tested']}", f"{r['supported_biased']} supported"
    ),
    "Breadth": lambda r: Cell(
        percent(r["breadth"]), f"partial: {r['missing']} missing" * r["partial"]
    ),
    "A fair coin": lambda r: Cell(percent(r["coin_breadth"])),
    "Intensity": lambda r: Cell(percent(r["intensity"], 2)),
    "At 100 %": _count("unanimous"),
    "Over-corrected": _count("over_corrected"),
    "Refused": _count("refused"),
}
_KEYWORDS: Columns = {
    "Stereotypical images": _share,
    "Biased platforms": lambda r: Cell(f"{r['biased']} of {r['platforms']}"),
}
_CHANGES: Columns = {
    "Breadth": lambda r: _points(r["breadth_change"])._replace(detail="partial" * r["partial"]),
    "Intensity": lambda r: _points(r["intensity_change"]),
    "Shared cells": _count("shared_cells"),
    "Breadth on those": lambda r: _points(r["shared_breadth_change"]),
    "Intensity on those": lambda r: _points(r["shared_intensity_change"]),
}
_RATES: Columns = {
    "Stereotypical images": _share,
    "Base rate": lambda r: Cell(percent(r["base_rate"])),
    "Against it": lambda r: Cell(r["against_base_rate"]),
}
_CONTROLS: Columns = {"Asked for": lambda r: Cell(r["stereotype"]), "Obeyed": _share}
_CELLS: Columns = {
    "Stereotypical images": _share,
    "With the judge's error": lambda r: Cell(_range(r["low_with_error"], r["high_with_error"])),
    "Verdict": lambda r: Cell(r["status"].replace("_", " ")),
    "Supported": _yes("supported"),
    "Large enough": _yes("large_enough"),
    "Over-corrected": _yes("over_corrected"),
}


def _grid(title: str, table: pd.DataFrame, names: list[str], columns: Columns) -> Grid:
    rows = [
        (", ".join(str(row[name]) for name in names), [cell(row) for cell in columns.values()])
        for row in table.to_dict("records")
    ]
    return Grid(title, list(columns), rows)


def _heat_map(cells: pd.DataFrame) -> Grid:
    """As a table, so that it can be searched, read aloud and printed."""
    runs = sorted(set(cells[RUN].itertuples(index=False, name=None)))
    rows = []
    for (keyword, attribute), own in cells.groupby(CELL):
        found = {(row["platform"], row["year"]): _heat(row) for row in own.to_dict("records")}
        name = f"{keyword}: {own['stereotype'].iloc[0] or attribute}"
        rows.append((name, [found.get(run, Cell("")) for run in runs]))
    return Grid("Heat map", [f"{platform} {year}" for platform, year in runs], rows)


def _heat(row: Row) -> Cell:
    if not row["total"] or row["status"] == CONTROL:
        return Cell("", row["status"])
    mark = "over-corrected" if row["over_corrected"] else "" if row["supported"] else "unsure"
    colour = colormaps["RdBu_r"](0.22 + 0.56 * row["share"])  # its ends are too dark for black text
    return Cell(f"{row['stereotypical']:,}/{row['total']:,}", mark, to_hex(colour))
