"""The tidy table of the study: a row per arm, metric and group, with paired intervals.

The mean, the worst subgroup, the SD and the gap are those of one classifier, averaged over the
seeds. A resample reweights the test people and the seeds, in the same way for every arm.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairage.contest.network import Target
from fairage.contest.split import SUBGROUP
from fairage.fairness.intervals import RESAMPLES, Draws, PersonBootstrap, interval_of

HEADLINES = ("mean", "worst", "sd", "equalised_odds_gap")
COMPARED_WITH = (
    "skewed",
    "duplication",
    "db_vae",
    "balanced_augmented",
    "steered",
    "levelled",
    "real_top_up",
)
_COLUMNS = ["arm", "against", "metric", *SUBGROUP, "age_band", "people", "value", "low", "high"]


def score_table(guesses: pd.DataFrame, target: Target) -> pd.DataFrame:
    """`against` names the arm from which a row is a difference. `accuracy` comes per group."""
    bootstrap, parts, samples = PersonBootstrap(guesses["person"]), [], {}
    seeds = guesses["seed"].nunique()
    seed_weights = np.random.default_rng(0).dirichlet(np.ones(seeds), RESAMPLES).T
    seed_weights = np.column_stack([np.full(seeds, 1 / seeds), seed_weights])
    for arm, rows in guesses.groupby("arm", sort=False):
        rows = rows.assign(value=rows["guess"] == rows["answer"])
        by_seed = [_headlines(bootstrap, own, target) for _, own in rows.groupby("seed")]
        samples[arm] = (np.stack(by_seed) * seed_weights[:, None]).sum(axis=0)
        parts.append(_summarised(samples[arm]).assign(arm=arm, people=rows["person"].nunique()))
        for by in (SUBGROUP, ["age_band"]):
            parts.append(bootstrap.means(rows, by, (0, 1)).assign(arm=arm, metric="accuracy"))
    for against in (arm for arm in COMPARED_WITH if arm in samples):
        for arm in (arm for arm in samples if arm != against):
            parts.append(
                _summarised(samples[arm] - samples[against]).assign(arm=arm, against=against)
            )
    return pd.concat(parts, ignore_index=True).reindex(columns=_COLUMNS)


def _shares(bootstrap: PersonBootstrap, rows: pd.DataFrame, by: Sequence[str]) -> Draws:
    """(groups, 1 + resamples): the share itself, and then each resample's."""
    table, draws = bootstrap.resampled(rows, by, (0, 1))
    return np.column_stack([table["value"], draws])


def _headlines(bootstrap: PersonBootstrap, rows: pd.DataFrame, target: Target) -> Draws:
    """(HEADLINES, 1 + resamples), for one classifier."""
    accuracies = _shares(bootstrap, rows, SUBGROUP)
    # Hardt et al. 2016: the widest gap between groups in a class's true or false positive rate.
    group, gaps = ["gender" if target == "race" else "race"], []
    for answer in sorted(rows["answer"].unique()):
        for _, side in rows.groupby(rows["answer"] == answer):
            rates = _shares(bootstrap, side.assign(value=side["guess"] == answer), group)
            gaps.append(np.ptp(rates, axis=0))
    of_subgroups = accuracies.mean(axis=0), accuracies.min(axis=0), accuracies.std(axis=0)
    return np.stack([*of_subgroups, np.max(gaps, axis=0)])


def _summarised(samples: Draws) -> pd.DataFrame:
    low, high = interval_of(samples[:, 1:], samples[:, 0])
    return pd.DataFrame({"metric": HEADLINES, "value": samples[:, 0], "low": low, "high": high})
