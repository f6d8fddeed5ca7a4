"""Shares of model-labelled faces, corrected for the labeller's known confusion.

If the teacher takes a third of one group for white, its counts overstate white. The corrected
shares are those that would most likely give the counts seen (Saerens et al. 2002).
"""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import numpy.typing as npt
import pandas as pd

from fairage.profile.counts import LEVELS
from fairage.profile.groups import is_guessed

CONFUSION_FILE = Path(__file__).parent.parent / "shipped/teacher_confusion.json"
RESAMPLES, ITERATIONS = 400, 500

Floats = npt.NDArray[np.float64]


def true_shares(guessed_shares: Floats, confusion: Floats) -> Floats:
    """By expectation-maximisation. `confusion[..., i, j]` is the chance that an i is called j."""
    shares = np.full_like(guessed_shares, 1 / guessed_shares.shape[-1])
    for _ in range(ITERATIONS):
        expected = np.einsum("...i,...ij->...j", shares, confusion).clip(min=1e-12)
        shares = shares * np.einsum("...ij,...j->...i", confusion, guessed_shares / expected)
    return shares


def with_corrected_shares(
    groups: pd.DataFrame, manifest: pd.DataFrame, bands: Mapping[str, str]
) -> pd.DataFrame:
    """Corrects `share` of single attributes, and adds its 95 % interval and `counted_share`."""
    groups = groups.assign(counted_share=groups["share"], low=np.nan, high=np.nan)
    confusions = json.loads(CONFUSION_FILE.read_bytes())
    random = np.random.default_rng(0)
    for attribute, levels in LEVELS.items():
        guesses = manifest.loc[is_guessed(manifest, attribute), attribute]
        if guesses.empty:
            continue
        counted = guesses.value_counts().reindex(levels, fill_value=0).to_numpy(float)
        confusion = np.array(confusions[attribute], float)
        best = true_shares(_normalised(counted), _normalised(confusion))
        # Both the faces at hand and those on which the confusion was measured are samples.
        both = (
            random.gamma(x + 0.5 / len(levels), size=(RESAMPLES, *x.shape))
            for x in (counted, confusion)
        )
        draws = np.vstack([best, true_shares(*map(_normalised, both))])
        shifts = pd.DataFrame((draws * len(guesses) - counted).T, levels).rename(bands)
        rows = groups[groups["by"] == attribute]
        shifts = shifts.groupby(level=0).sum().reindex(rows[attribute], fill_value=0).to_numpy()
        shares = (rows["faces"].to_numpy()[:, None] + shifts) / rows["faces"].sum()
        low, high = np.quantile(shares, [0.025, 0.975], axis=1)
        corrected = shares[:, 0], np.minimum(low, shares[:, 0]), np.maximum(high, shares[:, 0])
        groups.loc[rows.index, ["share", "low", "high"]] = np.column_stack(corrected).round(6)
    return groups


def _normalised(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)
