"""The one tidy table of results. Every metric file, plot and report is a view of it."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from fairage.core.labels import WHITE, target_groups
from fairage.fairness.intervals import Draws, PersonBootstrap
from fairage.fairness.metrics import JUDGE_METRICS, PAIR_METRICS, Metric, judge_values, pair_values
from fairage.profile.counts import levels_of

BASELINE = "baseline"
OVERALL = "overall"
GROUP_COLUMNS = ["race", "gender", "target_age", "age_band"]
_BY_PERSON: list[list[str]] = [[], ["race"], ["gender"], ["race", "gender"]]
_PAIR_GROUPINGS = [*_BY_PERSON, ["target_age"], ["race", "target_age"]]
_JUDGE_GROUPINGS = [*_BY_PERSON, ["age_band"], ["race", "age_band"]]


def fairness_table(
    arms: Mapping[str, pd.DataFrame],
    real: pd.DataFrame,
    baseline: str | None = None,
    metrics: Sequence[Metric] = PAIR_METRICS,
) -> pd.DataFrame:
    """A row per judge, kind, arm, metric and group, with `value`, `low`, `high`, `n`, `people`.

    `kind` is `arm`, `difference` (the arm minus the baseline, on the pairs that both have)
    or `judge` (the judge's own error on real faces). An empty group has n = 0 and no value.
    The baseline is by default the arm of that name, or else the first.
    """
    baseline = baseline or (BASELINE if BASELINE in arms else next(iter(arms), BASELINE))
    bootstrap, levels = PersonBootstrap(real["person"]), levels_of(real)
    parts = []
    for judge, faces in real.groupby("judge", sort=False):
        errors = _summary(
            faces, judge_values(faces), JUDGE_METRICS, _JUDGE_GROUPINGS, levels, bootstrap
        )
        parts.append(errors.assign(judge=judge, kind="judge", arm=""))
        judged = {
            arm: pairs[pairs["judge"] == judge].set_index(pair_key(pairs), drop=False)
            for arm, pairs in arms.items()
        }
        values = {arm: pair_values(pairs) for arm, pairs in judged.items()}
        says_white = any((pairs["judged_race"] == WHITE).any() for pairs in judged.values())
        if WHITE not in levels["race"] and not says_white:  # a zero would say that nobody drifts
            values = {arm: v.assign(drift_to_white=float("nan")) for arm, v in values.items()}
        for arm, pairs in judged.items():
            kinds = {"arm": values[arm]}
            if arm != baseline:
                kinds["difference"] = values[arm] - values[baseline].reindex(pairs.index)
            for kind, columns in kinds.items():
                signed = kind == "difference"
                summary = _summary(
                    pairs, columns, metrics, _PAIR_GROUPINGS, levels, bootstrap, signed
                )
                parts.append(summary.assign(judge=judge, kind=kind, arm=arm))
    columns = ["judge", "kind", "arm", "metric", "by", *GROUP_COLUMNS]
    columns += ["value", "low", "high", "n", "people"]
    table = pd.concat(parts, ignore_index=True).reindex(columns=columns)
    return table.astype({"target_age": "Int64"})


def baseline_of(table: pd.DataFrame) -> str:
    """The arm that the differences are from."""
    compared = set(rows_where(table, kind="difference")["arm"])
    return next(arm for arm in rows_where(table, kind="arm")["arm"] if arm not in compared)


def pair_key(pairs: pd.DataFrame) -> list[str]:
    """An arm may hold several seeds. Each is then paired with the baseline's of that seed."""
    return list(pairs.columns.intersection(["source", "target_age", "seed"]))


def with_target_groups(
    pairs: pd.DataFrame, levels: Mapping[str, Sequence[Any]]
) -> tuple[pd.DataFrame, Mapping[str, Sequence[Any]]]:
    groups = target_groups(pairs["target_age"])
    return pairs.assign(target_age=groups), {**levels, "target_age": np.unique(groups).tolist()}


def _summary(
    faces: pd.DataFrame,
    values: pd.DataFrame,
    metrics: Sequence[Metric],
    groupings: Sequence[list[str]],
    levels: Mapping[str, Sequence[Any]],
    bootstrap: PersonBootstrap,
    signed: bool = False,
) -> pd.DataFrame:
    faces = faces.filter(["person", *GROUP_COLUMNS]).reset_index(drop=True)
    if "target_age" in faces:
        faces, levels = with_target_groups(faces, levels)
    parts = []
    for by in groupings:
        every_group = list(product(*(levels[key] for key in by)))
        for metric in metrics:
            # One gender's outputs must be compared with real faces of that gender.
            column = "kid_within_gender" if metric.key == "kid" and "gender" in by else metric.key
            means, _ = group_means(faces, values[column], metric, by, levels, bootstrap, signed)
            found = {tuple(row[key] for key in by): row for row in means.to_dict("records")}
            about = {"metric": metric.key, "by": " x ".join(by) or OVERALL}
            for group in every_group:
                empty = {**dict(zip(by, group, strict=True)), "n": 0, "people": 0}
                parts.append(about | found.get(group, empty))
    return pd.DataFrame(parts)


def group_means(
    faces: pd.DataFrame,
    values: pd.Series,
    metric: Metric,
    by: list[str],
    levels: Mapping[str, Sequence[Any]],
    bootstrap: PersonBootstrap,
    signed: bool = False,
) -> tuple[pd.DataFrame, Draws]:
    """A face of unknown race or gender is in no such group, and in no average over them."""
    keys = list(dict.fromkeys([*by, *metric.equal_over]))
    numbers, rows = values.to_numpy(float), faces[["person", *keys]]
    counted = ~np.isnan(numbers)
    ends = _ends(metric, numbers[counted], signed)
    for key in keys:
        left_out = WHITE if key == "race" and metric.non_white and key not in by else None
        counted &= rows[key].isin([level for level in levels[key] if level != left_out]).to_numpy()
    rows = rows[counted].assign(value=numbers[counted])
    return bootstrap.resampled(rows, by, ends, metric.equal_over)


def _ends(metric: Metric, values: Draws, signed: bool) -> tuple[float, float]:
    """The range of a share; for other metrics, the range of most of the values seen."""
    if metric.unit == "share" or len(values) == 0:
        return (-1.0 if signed else 0.0), 1.0
    low, high = np.quantile(values, [0.025, 0.975])
    return low, high


def rows_where(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    matches = [table[column].isin([value]).to_numpy() for column, value in wanted.items()]
    return table[np.all(matches, axis=0)]


def headline(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Per arm, the first judge's overall figures, and each further judge's under its name."""
    arms: dict[str, dict[str, Any]] = {}
    overall = rows_where(table, kind="arm", by=OVERALL)
    for (arm, judge), rows in overall.groupby(["arm", "judge"], sort=False):
        figures = rows.dropna(subset="value").set_index("metric")["value"].round(5).to_dict()
        if arm in arms:
            arms[arm][judge] = figures
        else:
            arms[arm] = {"judge": judge, **figures}
    return arms
