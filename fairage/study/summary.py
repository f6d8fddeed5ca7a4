"""The study's figures as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from fairage.fairness.metrics import PAIR_METRICS
from fairage.fairness.table import OVERALL, rows_where
from fairage.fairness.wording import amount, interval, number
from fairage.study.settings import BASELINE, FAIR, RACE_LOSS, StudySettings

_UNITS = {metric.key: metric.unit for metric in PAIR_METRICS} | {"race_error": "share"}
_DRIFT = ("drift_to_white", "race_drift", "age_mae")
_SIDE_EFFECTS = ("drift_from_white", "gender_drift", "identity_distance", "kid", "skin_tone_shift")


def summary(
    table: pd.DataFrame,
    by_seed: Mapping[int, pd.DataFrame],
    targets: pd.DataFrame,
    settings: StudySettings,
) -> str:
    """`table` pools the seeds, and `by_seed` has one for each. All hold one judge's rows."""
    overall = rows_where(table, by=OVERALL)
    arms = list(settings.arms)
    swept = [arm for arm in rows_where(table, kind="arm")["arm"].unique() if arm not in arms]

    def of_arms(kind: str, names: Sequence[str], metrics: Sequence[str]) -> str:
        cells = [[a, *(_cell(overall, kind=kind, arm=a, metric=m) for m in metrics)] for a in names]
        return _markdown(["Arm", *metrics], cells)

    def seeds(arm: str, metric: str) -> str:
        found = (
            rows_where(t, kind="arm", by=OVERALL, arm=arm, metric=metric) for t in by_seed.values()
        )
        return ", ".join(number(rows["value"].iloc[0], _UNITS[metric]) for rows in found)

    verdicts = [
        [t.target, f"{t.value:.3f}", f"{t.at_most:.3g}", "yes" if t.met else "**no**"]
        for t in targets.itertuples()
    ]
    sections = {
        "Targets": _markdown(["Measure", "Value", "At most", "Met"], verdicts),
        "Arms": of_arms("arm", arms, _DRIFT),
        "Side effects": of_arms("arm", arms, (*_SIDE_EFFECTS, "identity_verified", "no_face")),
        f"Paired differences from {BASELINE}": of_arms(
            "difference", [a for a in arms if a != BASELINE], _DRIFT
        ),
        "Each seed": _markdown(
            ["Arm", *_DRIFT], ([a, *(seeds(a, m) for m in _DRIFT)] for a in arms)
        ),
        f"By race: {BASELINE}, {RACE_LOSS}, {FAIR}": _by_group(table, "race"),
        f"By target age: {BASELINE}, {RACE_LOSS}, {FAIR}": _by_group(table, "target_age"),
        "Sweep": of_arms("arm", swept, _DRIFT),
    }
    return "\n".join(f"## {title}\n\n{body}\n" for title, body in sections.items())


def _by_group(table: pd.DataFrame, by: str) -> str:
    rows = []
    for group, part in rows_where(table, kind="arm", by=by).groupby(by, sort=False):
        values = part.set_index(["metric", "arm"])["value"]
        three = ([values[m, arm] for arm in (BASELINE, RACE_LOSS, FAIR)] for m in _DRIFT)
        cells = [
            ", ".join(number(v, _UNITS[m]) for v in vs if pd.notna(v))
            for m, vs in zip(_DRIFT, three, strict=True)
        ]
        people = rows_where(part, arm=BASELINE, metric="race_drift")["people"].iloc[0]
        rows.append([str(group), f"{people:,}", *cells])
    return _markdown([by, "People in drift", *_DRIFT], rows)


def _cell(table: pd.DataFrame, **wanted: str) -> str:
    row, unit = rows_where(table, **wanted).iloc[0], _UNITS[wanted["metric"]]
    return f"{amount(row, unit)} ({interval(row, unit)})" if row["n"] else "undefined"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
