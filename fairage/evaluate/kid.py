"""Kernel distance (Binkowski et al. 2018) between outputs and real faces of the same group."""

from collections.abc import Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd

LEAST_FACES = 10  # on each side; below it the distance is undefined

Features = npt.NDArray[np.float64]


def kid_terms(outputs: Features, real: Features) -> npt.NDArray[np.float64]:
    """A term per output, whose mean is the unbiased squared MMD under the cubic kernel.

    The terms are jackknife pseudo-values, so their spread is that of the estimate, with the
    real faces held fixed. That lets KID be averaged and resampled like any other column.
    """

    def kernel(left: Features, right: Features) -> Features:
        return (left @ right.T / left.shape[1] + 1) ** 3

    count = len(outputs)
    among_outputs, among_real = kernel(outputs, outputs), kernel(real, real)
    row_sums = among_outputs.sum(axis=1) - among_outputs.diagonal()
    with_all = row_sums.sum() / (count * (count - 1))
    without_each = (row_sums.sum() - 2 * row_sums) / ((count - 1) * (count - 2))
    real_term = (among_real.sum() - among_real.trace()) / (len(real) * (len(real) - 1))
    across = kernel(outputs, real).mean(axis=1)
    return count * with_all - (count - 1) * without_each + real_term - 2 * across


def kid_by_cell(
    outputs: pd.DataFrame,
    output_features: Features,
    real: pd.DataFrame,
    real_features: Features,
    by: Sequence[str],
) -> pd.Series:
    """`kid_terms` for each cell of `by` and target age; NaN where either side is too small."""
    mean, spread = real_features.mean(axis=0), real_features.std(axis=0).clip(min=1e-6)
    output_features, real_features = ((x - mean) / spread for x in (output_features, real_features))
    references = real.groupby([*by, "age_band"]).indices
    terms = np.full(len(outputs), np.nan)
    for (*cell, _), rows in outputs.groupby([*by, "target_band", "target_age"]).indices.items():
        reference = references.get(tuple(cell), [])
        if min(len(rows), len(reference)) >= LEAST_FACES:
            terms[rows] = kid_terms(output_features[rows], real_features[reference])
    return pd.Series(terms, index=outputs.index)
