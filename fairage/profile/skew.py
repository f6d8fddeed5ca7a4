"""How far each grouping is from its target, and whether that breaks a limit."""

import numpy as np
import pandas as pd
from scipy.stats import entropy
from scipy.stats.contingency import association

from fairage.profile.groups import GROUPINGS
from fairage.profile.settings import ProfileSettings

_FLOORS = ("entropy", "smallest_group")  # the other measures' limits are ceilings


def skew_table(groups: pd.DataFrame) -> pd.DataFrame:
    """A row per grouping, with a column per measure."""
    rows = []
    for by, part in groups.groupby("by", sort=False):
        shares, wanted = part["share"], part[part["target_share"] > 0]
        least = wanted["share"].min()
        rows.append(
            {
                "by": by,
                "imbalance_ratio": wanted["share"].max() / least if least > 0 else np.inf,
                "entropy": entropy(shares, base=len(shares)) if len(shares) > 1 else 0.0,
                "distance": (shares - part["target_share"]).abs().sum(min_count=1) / 2,
                "smallest_group": wanted["faces"].min(),
                "empty_groups": (wanted["faces"] == 0).sum(),
                "dependence": _cramers_v(part, GROUPINGS[by]),
            }
        )
    return pd.DataFrame(rows)


def cross_table(part: pd.DataFrame, pair: list[str]) -> pd.DataFrame:
    """Counts by two attributes, without the rows and columns that are empty."""
    counts = part.pivot_table("faces", *pair, aggfunc="sum", sort=False)
    return counts.loc[counts.any(axis=1), counts.any(axis=0)]


def _cramers_v(part: pd.DataFrame, by: list[str]) -> float:
    if len(by) != 2 or min((counts := cross_table(part, by)).shape) < 2:
        return np.nan
    return float(association(counts.to_numpy(int)))


def broken_limits(skew: pd.DataFrame, settings: ProfileSettings) -> list[str]:
    """A sentence for each."""
    broken = []
    for measure, limits in settings.limits.items():
        for by, limit in limits.items():
            value = skew.set_index("by").loc[by, measure]
            if value < limit if measure in _FLOORS else value > limit:
                side = "below" if measure in _FLOORS else "above"
                broken.append(f"{measure} of {by} is {value:,.4g}, {side} the limit of {limit:g}.")
    return broken
