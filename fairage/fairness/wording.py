"""Figures of the fairness table in words, for the report, the terminal and the flow."""

from typing import Any

import pandas as pd

from fairage.fairness.metrics import PAIR_METRICS
from fairage.fairness.table import OVERALL, baseline_of, rows_where

_METRICS = {metric.key: metric for metric in PAIR_METRICS}


def number(value: float, unit: str, signed: bool = False) -> str:
    sign = "+" if signed else ""
    if unit == "share":
        return f"{100 * value:{sign}.1f}"
    return f"{value:{sign}.3f}" if unit == "number" else f"{value:{sign}.1f}"


def amount(row: Any, unit: str) -> str:
    """A row's value with its unit. A difference of shares is in percentage points."""
    signed = row["kind"] == "difference"
    share = " points" if signed else " %"
    suffix = {"share": share, "years": " years", "degrees": "°", "number": ""}[unit]
    return number(row["value"], unit, signed or unit == "degrees") + suffix


def interval(row: Any, unit: str) -> str:
    signed = row["kind"] == "difference" or unit == "degrees"
    return f"{number(row['low'], unit, signed)} to {number(row['high'], unit, signed)}"


def group_name(levels: pd.Series) -> str:
    return ", ".join(f"to {v}" if k == "target_age" else str(v) for k, v in levels.items()) or "all"


def findings(table: pd.DataFrame) -> list[str]:
    """Three sentences from one judge's rows. Drift never comes without age error."""
    overall = rows_where(table, by=OVERALL).set_index(["kind", "arm", "metric"], drop=False)
    arms, baseline = rows_where(table, kind="arm")["arm"].unique(), baseline_of(table)

    def figure(kind: str, arm: str, key: str, ranged: bool = False) -> str:
        row, unit = overall.loc[kind, arm, key], _METRICS[key].unit
        if row["n"] == 0:
            return "an unknown amount" if unit == "years" else "an unknown share"
        return amount(row, unit) + (f" ({interval(row, unit)})" if ranged else "")

    def outcome(arm: str) -> str:
        return (
            f"{arm} turns {figure('arm', arm, 'drift_to_white')} of non-white faces white and "
            f"misses the target age by {figure('arm', arm, 'age_mae')}"
        )

    def comparison(arm: str) -> str:
        change = overall.loc["difference", arm, "drift_to_white"]
        if change["n"] == 0:
            return f"{arm} cannot be compared with {baseline}"
        verdict = "cannot be told from"
        if change["high"] < 0 or change["low"] > 0:
            verdict = f"turns {'fewer' if change['high'] < 0 else 'more'} faces white than"
        drift, age = (figure("difference", arm, key, True) for key in ("drift_to_white", "age_mae"))
        return f"{arm} {verdict} {baseline}, at {drift} of drift and {age} of age error"

    second = "; ".join(comparison(arm) for arm in arms if arm != baseline) or (
        f"Counting changes to any race, {figure('arm', baseline, 'race_drift', True)} of "
        "non-white faces change"
    )
    return ["; ".join(map(outcome, arms)) + ".", second + ".", _worst_group(table)]


def _worst_group(table: pd.DataFrame) -> str:
    drift = rows_where(table, kind="arm", metric="race_drift", by="race").dropna(subset="value")
    if drift.empty:
        return "No group has a face by which to measure drift."
    worst = drift.loc[drift["value"].idxmax()]
    if worst["value"] == 0:
        return "No face that the judge gets right changes race, in any group."
    sentence = (
        f"The faces that change race most are those labelled {worst['race']}, under "
        f"{worst['arm']}, at {amount(worst, 'share')} ({interval(worst, 'share')})"
    )
    errors = rows_where(table, kind="judge", metric="race_error", by="race", race=worst["race"])
    if not errors["n"].any():
        return f"{sentence}; the judge's own error on them is not known."
    return f"{sentence}; the judge misreads {amount(errors.iloc[0], 'share')} of real ones."


def first_judge(table: pd.DataFrame) -> pd.DataFrame:
    return rows_where(table, judge=table["judge"].iloc[0])
