"""How far the groups lie apart: the worst one, the gap and the ratio."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairage.fairness.intervals import PersonBootstrap, interval_of
from fairage.fairness.metrics import PAIR_METRICS, pair_values
from fairage.fairness.table import group_means, with_target_groups
from fairage.fairness.wording import group_name

# For all of these, more is worse.
COMPARED = ("drift_to_white", "race_drift", "race_drift_bound", "gender_drift", "age_mae")
GROUPINGS = (["race"], ["gender"], ["race", "gender"], ["race", "target_age"])
COLUMNS = ["metric", "by", "measure", "group", "n", "value", "low", "high"]


def disparities(
    pairs: pd.DataFrame, levels: Mapping[str, Sequence[Any]], bootstrap: PersonBootstrap
) -> pd.DataFrame:
    """For one model and judge. `group` and `n` are the worst group's. Empty groups do not count.

    The gap is the worst less the best, and the ratio the best over the worst, as in Fairlearn.
    """
    values, rows = pair_values(pairs), []
    pairs, levels = with_target_groups(pairs, levels)
    for metric in (metric for metric in PAIR_METRICS if metric.key in COMPARED):
        for by in GROUPINGS:
            groups, draws = group_means(pairs, values[metric.key], metric, by, levels, bootstrap)
            if groups.empty:
                continue
            worst = groups.loc[groups["value"].idxmax()]
            both = np.column_stack([groups["value"], draws])  # the estimate, then each resample
            most, least = both.max(axis=0), both.min(axis=0)
            measures = {"worst": most}
            if len(groups) > 1:
                ratio = np.divide(least, most, out=np.full_like(most, np.nan), where=most > 0)
                measures |= {"gap": most - least, "ratio": ratio}
            about = metric.key, " x ".join(by)
            for name, found in measures.items():
                low, high = interval_of(found[None, 1:], found[:1])
                rows.append(
                    (*about, name, group_name(worst[by]), worst["n"], found[0], *low, *high)
                )
    return pd.DataFrame(rows, columns=COLUMNS)
