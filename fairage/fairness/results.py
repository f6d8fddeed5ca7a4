"""All that is computed from the judges' verdicts, as tidy tables."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from fairage.core.parquet import read_table, write_table
from fairage.core.storage import FORMAT_VERSION, write_text
from fairage.fairness.cross_tables import agreement, transitions
from fairage.fairness.disparities import disparities
from fairage.fairness.intervals import PersonBootstrap
from fairage.fairness.shipped_error import shipped_verdicts
from fairage.fairness.table import fairness_table, headline, rows_where
from fairage.profile.counts import levels_of


@dataclass(frozen=True)
class Results:
    groups: pd.DataFrame  # `fairness_table`, and whether the judge is `independent` of the arm
    disparities: pd.DataFrame
    transitions: pd.DataFrame
    agreement: pd.DataFrame

    def headline(self) -> dict[str, dict[str, Any]]:
        arms = headline(self.groups)
        marks = rows_where(self.groups, kind="arm").drop_duplicates(["arm", "judge"])
        for arm, judge, independent in marks[["arm", "judge", "independent"]].to_numpy():
            figures = arms[arm] if arms[arm]["judge"] == judge else arms[arm][judge]
            figures["independent"] = bool(independent)
            apart = rows_where(self.disparities, arm=arm, judge=judge, by="race").dropna(
                subset="value"
            )
            figures |= {f"{r.metric}_{r.measure}": round(r.value, 5) for r in apart.itertuples()}
        return arms

    def with_shipped_error(self) -> Self:
        """With the shipped judge's error on UTKFace, for sources that have no labels to show it."""
        shipped = fairness_table({}, shipped_verdicts()).assign(independent=True)
        own = (self.groups["kind"] == "judge") & self.groups["judge"].isin(shipped["judge"])
        return replace(self, groups=pd.concat([self.groups[~own], shipped], ignore_index=True))

    def save(self, folder: Path, metrics_file: Path) -> None:
        for table in fields(self):
            write_table(folder / f"{table.name}.parquet", getattr(self, table.name))
        # The version goes inside each entry, so that the top level holds only the arms' names.
        stamped = {
            a: {"format_version": FORMAT_VERSION, **own} for a, own in self.headline().items()
        }
        write_text(metrics_file, json.dumps(stamped, indent=2) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(read_table(folder / f"{table.name}.parquet") for table in fields(cls)))


def fairness_results(
    arms: Mapping[str, pd.DataFrame],
    real: pd.DataFrame,
    baseline: str | None = None,
    taught: Collection[tuple[str, str]] = (),
) -> Results:
    """`taught` holds each arm with each judge that was also its teacher."""
    groups = fairness_table(arms, real, baseline)
    groups["independent"] = [
        key not in taught for key in zip(groups["arm"], groups["judge"], strict=True)
    ]
    bootstrap, levels = PersonBootstrap(real["person"]), levels_of(real)
    apart, moves = [], []
    for arm, pairs in arms.items():
        for judge, own in pairs.groupby("judge", sort=False):
            apart.append(disparities(own, levels, bootstrap).assign(judge=judge, arm=arm))
            moves.append(transitions(own, levels["race"]).assign(judge=judge, arm=arm))
    agreed = [agreement(pairs).assign(arm=arm) for arm, pairs in arms.items()]
    return Results(groups, *(pd.concat(t, ignore_index=True) for t in (apart, moves, agreed)))
