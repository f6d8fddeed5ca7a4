"""Figures of the fairness table in words, for the report, the terminal and the flow."""

from typing import Any

import pandas as pd

from fairage.fairness.metrics import PAIR_METRICS
from fairage.fairness.table import BASELINE, OVERALL, rows_where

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


def findings(table: pd.DataFrame) -> list[str]:
    """Plain sentences from one judge's rows. Drift never comes without age error."""
    overall = rows_where(table, by=OVERALL).set_index(["kind", "arm", "metric"], drop=False)

    def figure(kind: str, arm: str, key: str) -> str:
        row, unit = overall.loc[kind, arm, key], _METRICS[key].unit
        if row["n"] == 0:
            return "undefined"
        return amount(row, unit) + (f" ({interval(row, unit)})" if kind == "difference" else "")

    sentences = [
        f"{arm}: drift to white is {figure('arm', arm, 'drift_to_white')} and race drift "
        f"{figure('arm', arm, 'race_drift')}, at an age error of {figure('arm', arm, 'age_mae')}."
        for arm in rows_where(table, kind="arm")["arm"].unique()
    ]
    for arm in rows_where(table, kind="difference")["arm"].unique():
        change = overall.loc["difference", arm, "drift_to_white"]
        verdict = "cannot be told from" if change["n"] else "cannot be compared with"
        if change["high"] < 0 or change["low"] > 0:
            verdict = f"turns {'fewer' if change['high'] < 0 else 'more'} faces white than"
        sentences.append(
            f"{arm} {verdict} {BASELINE}: the difference in drift to white is "
            f"{figure('difference', arm, 'drift_to_white')}, and in age error "
            f"{figure('difference', arm, 'age_mae')}."
        )
    return sentences


def first_judge(table: pd.DataFrame) -> pd.DataFrame:
    return rows_where(table, judge=table["judge"].iloc[0])
