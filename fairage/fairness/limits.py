"""Limits that a model must keep to, such as before a release."""

from dataclasses import dataclass

import pandas as pd

from fairage.core.settings import Settings
from fairage.fairness.table import OVERALL, rows_where


@dataclass(frozen=True, kw_only=True)
class Limits(Settings):
    drift: float | None = None  # of the worst race, with outputs that show no face as drift
    age_error: float | None = None  # in years
    models: tuple[str, ...] = ()  # those that they apply to; by default all

    def __post_init__(self) -> None:
        if not 0 <= (self.drift or 0) <= 1:
            raise ValueError("drift must be a fraction from 0 to 1")
        if (self.age_error or 0) < 0:
            raise ValueError("age_error must be 0 or more")


def broken_limits(table: pd.DataFrame, limits: Limits) -> list[str]:
    """By any judge. A figure that no judge could measure breaks its limit."""
    checks = (
        (limits.drift, "race_drift_bound", "race", "the race drift of {race} faces is {value:.3f}"),
        (limits.age_error, "age_mae", OVERALL, "the age error is {value:.2f} years"),
    )
    broken = []
    for model, rows in rows_where(table, kind="arm").groupby("arm", sort=False):
        for limit, metric, by, wording in checks:
            if limit is None or (limits.models and model not in limits.models):
                continue
            measured = rows_where(rows, metric=metric, by=by).dropna(subset="value")
            if measured.empty:
                broken.append(f"{model}: {metric} is undefined, so its limit cannot be met.")
            elif (worst := measured.loc[measured["value"].idxmax()])["value"] > limit:
                broken.append(
                    f"{model}: {wording.format(**worst)} by the {worst['judge']} judge "
                    f"(n = {worst['n']:,}), above the limit of {limit:g}."
                )
    return broken
