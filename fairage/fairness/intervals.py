"""Group means with 95 % intervals, by a Bayesian bootstrap over people (Rubin 1981).

Each resample gives every person, with all their images, one exponential weight. Each group
also holds two half-weight imaginary people, one at either end of the metric's range. For a
share this is Jeffreys' interval, so a tiny or unanimous group never looks certain.
"""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd
from scipy.sparse import coo_array

LEVEL = 0.95
RESAMPLES = 2000

Draws = npt.NDArray[np.float64]


class PersonBootstrap:
    def __init__(self, people: pd.Series, seed: int = 0) -> None:
        self.people = pd.Index(sorted(people.unique()))
        self.seed = seed
        random = np.random.default_rng(seed)
        self.weights = random.standard_exponential((len(self.people), RESAMPLES))

    def means(
        self,
        rows: pd.DataFrame,
        by: Sequence[str],
        ends: tuple[float, float],
        equal_over: Sequence[str] = (),
    ) -> pd.DataFrame:
        """`value`, `low`, `high`, `n` and `people` per group of `by` that has a defined value.

        `rows` has the columns `person` and `value`. Within a group, the subgroups of
        `equal_over` count equally, whatever their sizes.
        """
        return self.resampled(rows, by, ends, equal_over)[0]

    def resampled(
        self,
        rows: pd.DataFrame,
        by: Sequence[str],
        ends: tuple[float, float],
        equal_over: Sequence[str] = (),
    ) -> tuple[pd.DataFrame, Draws]:
        """`means`, and each group's mean in each resample."""
        rows = rows.dropna(subset="value").assign(everyone=0)
        keys = ["everyone", *by]
        summary = {"n": ("value", "size"), "people": ("person", "nunique")}
        groups = rows.groupby(keys).agg(**summary)
        grouped = rows.groupby([*keys, *(key for key in equal_over if key not in by)])
        cells = grouped.agg(mean=("value", "mean"), **summary)

        place = grouped.ngroup().to_numpy(), self.people.get_indexer(rows["person"])
        shape = len(cells), len(self.people)
        totals = coo_array((rows["value"].to_numpy(float), place), shape).tocsr() @ self.weights
        counts = coo_array((np.ones(len(rows)), place), shape).tocsr() @ self.weights
        random = np.random.default_rng(self.seed + 1)
        rows_per_person = (cells["n"] / cells["people"]).to_numpy()[:, None]
        # Over many subgroups the imaginary people's pulls would add up while the noise averages
        # out, and push the interval off its estimate. So they weigh less there.
        subgroups = cells["n"].groupby(keys).transform("size").to_numpy()[:, None]
        for end in ends:
            weight = random.gamma(0.5 / np.sqrt(subgroups), size=totals.shape) * rows_per_person
            totals, counts = totals + weight * end, counts + weight

        draws = pd.DataFrame(totals / counts, index=cells.index).groupby(keys).mean().to_numpy()
        value = cells["mean"].groupby(keys).mean()
        low, high = interval_of(draws, value.to_numpy())
        groups = groups.assign(value=value, low=low, high=high)
        return groups.reset_index().drop(columns="everyone"), draws


def interval_of(draws: Draws, values: Draws) -> tuple[Draws, Draws]:
    """Per row, the middle of the draws, widened if need be to hold the value."""
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1)
    return np.minimum(low, values), np.maximum(high, values)
