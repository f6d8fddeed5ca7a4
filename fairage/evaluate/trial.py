"""Whether one model should take another's place, on fixed faces and by a fixed scorer."""

from functools import cached_property, partial
from typing import NamedTuple

import pandas as pd

from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.evaluate.judges import FEATURES, BuiltInJudge
from fairage.evaluate.pairs import Sources, measure_pairs
from fairage.evaluate.panel import observe
from fairage.fairness.limits import Limits, broken_limits
from fairage.fairness.metrics import PAIR_METRICS
from fairage.fairness.table import OVERALL, fairness_table, rows_where
from fairage.fairness.wording import amount, interval
from fairage.lifespan.aging import LifespanSettings, aged_sources, chosen_sources
from fairage.models.classifier import Classifier
from fairage.models.sam import Sam

DECIDING = "race_drift_bound"
_METRICS = [metric for metric in PAIR_METRICS if metric.key in (DECIDING, "age_mae")]


class Decision(NamedTuple):
    wins: bool
    reason: str


def trial_faces(real: Faces, settings: LifespanSettings) -> Faces:
    faces = real.select(chosen_sources(real, "validation", settings.people_per_group)["source"])
    faces.table.attrs = {**faces.table.attrs, "ages": sorted(settings.ages)}
    return faces


class Trial:
    def __init__(self, faces: Faces, scorer: Classifier) -> None:
        self.faces = faces.numbered()
        self.observe = partial(observe, panel=[BuiltInJudge(scorer)])

    @cached_property
    def sources(self) -> Sources:
        own = in_own_frame(self.faces)
        verdicts = self.observe(own).drop(columns=FEATURES).assign(seen_in_training=False)
        return Sources(own.pixels, verdicts, None)

    def bars(self, data: Faces) -> str | None:
        """Why models that were trained on this data cannot be tried, if they cannot."""
        if (data.size, data.frame) != (self.faces.size, self.faces.frame):
            return "its faces have another size or frame than the frozen validation set"
        training = data.table[data.table["split"] == "train"]
        if any(training[key].isin(self.faces.table[key]).any() for key in ("sha256", "person")):
            return "it was trained on people of the frozen validation set"
        return None

    def pairs(self, sam: Sam) -> pd.DataFrame:
        aged = aged_sources(sam, self.faces, self.faces.table, self.faces.table.attrs["ages"])
        return measure_pairs(self.sources, in_own_frame(aged), self.observe)

    def decide(self, pairs: pd.DataFrame, holder: pd.DataFrame | None, limits: Limits) -> Decision:
        both = {"it": pairs} if holder is None else {"holder": holder, "it": pairs}
        table = fairness_table(both, self.sources.verdicts, metrics=_METRICS)
        own = rows_where(table, arm="it").assign(judge="pinned", arm="on validation")
        if broken := broken_limits(own, limits):
            return Decision(False, broken[0].rstrip("."))
        if holder is None:
            return Decision(True, "it is within the limits, and there was no champion")
        gain = rows_where(own, kind="difference", metric=DECIDING, by=OVERALL).iloc[0]
        if gain["n"] == 0:
            return Decision(False, "no validation face can show its drift")
        change = f"{amount(gain, 'share')} ({interval(gain, 'share')})"
        return Decision(bool(gain["high"] < 0), f"its race drift against the holder's is {change}")
