"""The study's targets, and whether one judge's rows of the fairness table meet them."""

from collections.abc import Iterator

import pandas as pd

from fairage.fairness.table import OVERALL, rows_where
from fairage.study.settings import BASELINE, FAIR, FAIR_AT_ZERO, RACE_LOSS

MOST_AGE_ERROR, MOST_EXTRA_AGE_ERROR = 6.0, 1.0
YOUNG_BELOW, OLD_ABOVE = 10, 60
LEAST_JUDGE_ACCURACY, MOST_JUDGE_AGE_ERROR = 0.82, 5.5

Target = tuple[str, float, float]  # what is measured, its value, and the most that it may be


def target_table(table: pd.DataFrame) -> pd.DataFrame:
    """`target`, `value`, `at_most` and `met`. An undefined value meets nothing."""
    targets = pd.DataFrame(_targets(table), columns=["target", "value", "at_most"])
    return targets.assign(met=targets["value"] <= targets["at_most"])


def _targets(table: pd.DataFrame) -> Iterator[Target]:
    overall = (
        rows_where(table, by=OVERALL).set_index(["kind", "arm", "metric"])["value"].astype(float)
    )
    for arm, metric, against, most in (
        (RACE_LOSS, "drift_to_white", BASELINE, 1 / 2),
        (FAIR, "drift_to_white", BASELINE, 1 / 4),
        (FAIR, "race_drift", BASELINE, 1 / 4),
        (FAIR, "drift_to_white", FAIR_AT_ZERO, 2 / 3),
        (FAIR, "identity_distance", BASELINE, 0.6),
        (FAIR, "kid", BASELINE, 1),
    ):
        ratio = overall["arm", arm, metric] / (overall["arm", against, metric] or float("nan"))
        yield f"{metric}, {arm} over {against}", ratio, most
    for metric in ("race_drift", "drift_to_white"):
        changes = rows_where(table, kind="difference", arm=FAIR, metric=metric, by="race")
        yield _worst(f"{metric}, {FAIR} minus {BASELINE}, worst race", changes, "race", 0)
    for arm in (RACE_LOSS, FAIR):
        yield f"age_mae, {arm}", overall["arm", arm, "age_mae"], MOST_AGE_ERROR
        extra = rows_where(table, kind="difference", arm=arm, metric="age_mae")
        title = f"age_mae, {arm} minus {BASELINE}"
        yield title, overall["difference", arm, "age_mae"], MOST_EXTRA_AGE_ERROR
        yield _worst(
            f"{title}, worst race", rows_where(extra, by="race"), "race", MOST_EXTRA_AGE_ERROR
        )
        by_age = rows_where(extra, by="target_age")
        ends = by_age[~by_age["target_age"].between(YOUNG_BELOW, OLD_ABOVE)]
        yield _worst(
            f"{title}, worst young or old target", ends, "target_age", MOST_EXTRA_AGE_ERROR
        )
    yield "the judge's race error", overall["judge", "", "race_error"], 1 - LEAST_JUDGE_ACCURACY
    yield "the judge's age error", overall["judge", "", "age_mae"], MOST_JUDGE_AGE_ERROR


def _worst(title: str, rows: pd.DataFrame, by: str, most: float) -> Target:
    defined = rows.dropna(subset="value")
    if defined.empty:
        return title, float("nan"), most
    worst = defined.loc[defined["value"].idxmax()]
    return f"{title} ({worst[by]})", worst["value"], most
