"""Shares of model-labelled faces, corrected for the labeller's known confusion.

If the teacher takes a third of one group for white, its counts overstate white. The corrected
shares are those that would most likely give the counts seen (Saerens et al. 2002).

It errs far more on snapshots than on portraits. So its confusion is known for both kinds, and
the dataset's mix of the two is estimated along with the shares, from each photo's `look`.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import pandas as pd

from fairage.core.shipped import SHIPPED
from fairage.profile.counts import LEVELS
from fairage.profile.groups import is_guessed

CONFUSION_FILE = SHIPPED / "teacher_confusion.json"
RESAMPLES = 400
# Run to its end, the estimate fits the noise in the confusion. The interval should show that noise.
ESTIMATE_ITERATIONS, INTERVAL_ITERATIONS = 100, 500
LOOK_EDGES = (-1, 1)  # log-odds of a snapshot: the looks are portrait, either and snapshot

Floats = npt.NDArray[np.float64]


def look_inputs(measures: pd.DataFrame) -> Floats:
    """From `face_quality`'s columns; the last is a constant."""
    columns = measures[["brightness", "contrast", "face_logit"]]
    inputs = columns.assign(sharpness=np.log(measures["sharpness"] + 1e-3), constant=1)
    return inputs.to_numpy(float)


def outcomes(
    measures: pd.DataFrame, guesses: pd.Series, levels: Sequence[str], probe: Floats
) -> Floats:
    """Counts (looks, levels) of the faces with each look and guess."""
    counts = np.zeros((len(LOOK_EDGES) + 1, len(levels)))
    looks = np.digitize(look_inputs(measures) @ probe, LOOK_EDGES)
    np.add.at(counts, (looks, pd.Index(levels).get_indexer(guesses)), 1)
    return counts


def true_shares(seen: Floats, confusion: Floats, *, iterations: int) -> Floats:
    """(..., groups), by expectation-maximisation.

    `seen` is (..., outcomes) and `confusion` is (..., kinds, groups, outcomes), both as counts.
    """
    seen, confusion = (x / x.sum(axis=-1, keepdims=True) for x in (seen, confusion))
    joint = np.ones(confusion.shape[:-1])
    for _ in range(iterations):
        expected = np.einsum("...kg,...kgo->...o", joint, confusion).clip(min=1e-12)
        joint = joint * np.einsum("...kgo,...o->...kg", confusion, seen / expected)
    return np.asarray(joint.sum(axis=-2))


def with_corrected_shares(
    groups: pd.DataFrame, faces: pd.DataFrame, bands: Mapping[str, str]
) -> pd.DataFrame:
    """Corrects `share` of single attributes, and adds its 95 % interval and `counted_share`.

    `faces` is the manifest with `face_quality`'s columns.
    """
    groups = groups.assign(counted_share=groups["share"], low=np.nan, high=np.nan)
    known = json.loads(CONFUSION_FILE.read_bytes())
    random = np.random.default_rng(0)
    for attribute, levels in LEVELS.items():
        guessed = faces[is_guessed(faces, attribute)]
        if guessed.empty:
            continue
        counts = outcomes(guessed, guessed[attribute], levels, np.array(known["probe"]))
        # Both the faces at hand and those on which the confusion was measured are samples.
        samples = counts.ravel(), np.array(known[attribute], float)
        redrawn = (random.gamma(x + 0.5 / counts.size, size=(RESAMPLES, *x.shape)) for x in samples)
        best = true_shares(*samples, iterations=ESTIMATE_ITERATIONS)
        draws = np.vstack([best, true_shares(*redrawn, iterations=INTERVAL_ITERATIONS)])
        shifts = pd.DataFrame((draws * len(guessed) - counts.sum(axis=0)).T, levels).rename(bands)
        rows = groups[groups["by"] == attribute]
        shifts = shifts.groupby(level=0).sum().reindex(rows[attribute], fill_value=0).to_numpy()
        shares = (rows["faces"].to_numpy()[:, None] + shifts) / rows["faces"].sum()
        low, high = np.quantile(shares, [0.025, 0.975], axis=1)
        corrected = shares[:, 0], np.minimum(low, shares[:, 0]), np.maximum(high, shares[:, 0])
        groups.loc[rows.index, ["share", "low", "high"]] = np.column_stack(corrected).round(6)
    return groups
