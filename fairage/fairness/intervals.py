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
Places = npt.NDArray[np.intp]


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
        values = rows["value"].to_numpy(float)
        rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
        person = self.people.get_indexer(rows["person"])
        group, first_of_group = _numbered(rows, by)
        cell, first_of_cell = _numbered(rows, [*by, *equal_over])
        group_of_cell, rows_of_cell = group[first_of_cell], np.bincount(cell)

        shape = len(first_of_cell), len(self.people)
        totals = coo_array((values, (cell, person)), shape).tocsr() @ self.weights
        members = coo_array((np.ones(len(rows)), (cell, person)), shape).tocsr()
        counts = members @ self.weights
        random = np.random.default_rng(self.seed + 1)
        rows_per_person = (rows_of_cell / np.diff(members.indptr))[:, None]
        # Over many subgroups the imaginary people's pulls would add up while the noise averages
        # out, and push the interval off its estimate. So they weigh less there.
        subgroups = np.bincount(group_of_cell)[group_of_cell][:, None]
        for end in ends:
            weight = random.gamma(0.5 / np.sqrt(subgroups), size=totals.shape) * rows_per_person
            totals, counts = totals + weight * end, counts + weight

        averaging = (group_of_cell == np.arange(len(first_of_group))[:, None]) / subgroups.T
        value = averaging @ (np.bincount(cell, values) / rows_of_cell)
        draws = averaging @ (totals / counts)
        low, high = interval_of(draws, value)
        people = np.bincount(np.unique(group * len(self.people) + person) // len(self.people))
        columns = {key: rows[key].array[first_of_group] for key in by}
        figures = {"n": np.bincount(group), "people": people, "value": value}
        return pd.DataFrame({**columns, **figures, "low": low, "high": high}), draws


def _numbered(rows: pd.DataFrame, keys: Sequence[str]) -> tuple[Places, Places]:
    """Each row's group, in sorted order, and each group's first row."""
    codes = np.zeros(len(rows), np.intp)
    for key in keys:
        own, levels = pd.factorize(rows[key], sort=True)
        codes = codes * len(levels) + own
    _, first, numbers = np.unique(codes, return_index=True, return_inverse=True)
    return numbers, first


def interval_of(draws: Draws, values: Draws) -> tuple[Draws, Draws]:
    """Per row, the middle of the draws, widened if need be to hold the value."""
    low, high = np.quantile(draws, [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=1)
    return np.minimum(low, values), np.maximum(high, values)
