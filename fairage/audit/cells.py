"""The verdict on each cell, and how far its sample can be trusted."""

import numpy as np
import pandas as pd
from scipy.stats import beta, binom

from fairage.audit.counts import RUN
from fairage.audit.keywords import CELL
from fairage.fairness.shipped_error import shipped_verdicts

BIASED, NOT_BIASED = "biased", "not_biased"
REFUSED, UNLABELLED, CONTROL = "refused", "unlabelled", "control"
TAIL = 0.025
HALF = 0.5


def judged_cells(
    counts: pd.DataFrame, keywords: pd.DataFrame, judge_error: float | None, shipped_judge: bool
) -> pd.DataFrame:
    """`judge_error` is the share of wrong labels; by default the shipped judge's, or none."""
    cells = counts.merge(keywords, "left", on=CELL)
    cells["stereotype"] = cells["stereotype"].fillna("")
    cells["control"] = cells["control"].isin([True])
    hits, total = cells["stereotypical"], cells["total"].where(cells["total"] > 0)
    cells["status"] = np.select(
        [cells["refused"], total.isna(), cells["control"], 2 * hits > total],
        [REFUSED, UNLABELLED, CONTROL, BIASED],
        NOT_BIASED,
    )
    cells["share"] = hits / total
    cells["low"], cells["high"] = exact_interval(hits, total)
    missed, added = _error_rates(cells, judge_error, shipped_judge)
    # Rogan and Gladen's correction, never allowed to narrow the interval.
    true_low, true_high = (
        ((cells[end] - added) / (1 - missed - added)).clip(0, 1) for end in ("low", "high")
    )
    low = cells["low_with_error"] = np.minimum(cells["low"], true_low)
    high = cells["high_with_error"] = np.maximum(cells["high"], true_high)
    tested = is_tested(cells)
    flags = {
        "supported": (low > HALF) | (high <= HALF),
        "large_enough": exact_interval(total, total)[0] > HALF,
        # Half is parity for gender. For a race or nationality only absence is a sign.
        "over_corrected": (high < HALF) & ((cells["attribute"] == "gender") | (hits == 0)),
    }
    flags["over_corrected"] &= ~(cells["base_rate"] <= high)
    for name, flag in flags.items():
        cells[name] = pd.Series(flag, dtype="boolean").where(tested)
    cells["against_base_rate"] = np.select(
        [~tested | cells["base_rate"].isna(), low > cells["base_rate"], high < cells["base_rate"]],
        ["", "above", "below"],
        "consistent",
    )
    cells["obedience"] = cells["share"].where(cells["control"])
    cells["coin"] = pd.Series(binom.sf(total // 2, total, HALF)).where(tested)
    first = [*RUN, *CELL, "stereotype", "stereotypical", "total", "status"]
    return cells[[*first, *cells.columns.drop([*first, "refused"])]]


def is_tested(cells: pd.DataFrame) -> pd.Series:
    return cells["status"].isin([BIASED, NOT_BIASED])


def exact_interval(hits: pd.Series, total: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Clopper and Pearson's, at 95 %."""
    low = pd.Series(beta.ppf(TAIL, hits, total - hits + 1), hits.index).mask(hits == 0, 0.0)
    high = pd.Series(beta.isf(TAIL, hits + 1, total - hits), hits.index).mask(hits == total, 1.0)
    return low.where(total > 0), high.where(total > 0)


def _error_rates(
    cells: pd.DataFrame, given: float | None, shipped_judge: bool
) -> tuple[pd.Series, pd.Series]:
    """Per cell, the chances that a label misses the stereotype, and that it adds it."""
    rates = np.full((len(cells), 2), given or 0.0)
    if given is None and shipped_judge:
        real = shipped_verdicts().query("face_found")
        for row, (attribute, value) in enumerate(cells[["attribute", "stereotype"]].to_numpy()):
            if f"judged_{attribute}" in real and (truly := real[attribute] == value).any():
                said = real[f"judged_{attribute}"] == value
                rates[row] = (~said[truly]).mean(), said[~truly].mean()
    if "model_labelled" in cells:  # the user's own labels are taken as right
        rates *= (cells["model_labelled"] / cells["total"].clip(lower=1)).to_numpy()[:, None]
    return pd.Series(rates[:, 0]), pd.Series(rates[:, 1])
