"""Which arms a study trains, and with which seeds."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fairage.core.settings import Settings
from fairage.train.preservation import Form
from fairage.train.settings import ArmSettings

# The targets compare these four.
BASELINE, RACE_LOSS, FAIR, FAIR_AT_ZERO = "baseline", "race_loss", "fair", "fair_no_race_loss"


class Run(NamedTuple):
    name: str
    arm: ArmSettings
    seed: int
    start: str | None  # the arm whose encoder of this seed it fine-tunes


def swept_name(form: str, weight: float) -> str:
    return f"{form}_{weight:g}"


@dataclass(frozen=True, kw_only=True)
class StudySettings(Settings):
    seeds: tuple[int, ...]
    arms: dict[str, ArmSettings]
    fine_tune: dict[str, str] = field(default_factory=dict)  # arm: the arm that it starts from
    sweep: dict[Form, tuple[float, ...]] = field(default_factory=dict)  # race weights on baseline
    sweep_seeds: int = 1  # how many of `seeds`
    truncations: tuple[float, ...] = (1, 0.7, 0.5, 0.3, 0.1)
    generated_faces: int = 1000  # per truncation

    def __post_init__(self) -> None:
        self.require_positive("sweep_seeds", "generated_faces")
        self.require_seeds(self.seeds)
        tuned = {*self.fine_tune, *self.fine_tune.values()}
        if missing := {BASELINE, RACE_LOSS, FAIR, FAIR_AT_ZERO, *tuned} - set(self.arms):
            raise ValueError(f"arms must include {', '.join(sorted(missing))}")
        if set(self.fine_tune) & set(self.fine_tune.values()):
            raise ValueError("an arm in fine_tune must start from one that is trained from scratch")
        if not all(re.fullmatch(r"[a-z][a-z0-9_]*", name) for name in self.arms):
            raise ValueError("name the arms with lower-case letters, digits and _")
        if any(weight <= 0 for weights in self.sweep.values() for weight in weights):
            raise ValueError("sweep takes weights above 0; the baseline is its point at 0")

    def runs(self) -> list[Run]:
        """Those that fine-tune come last."""
        runs = [
            Run(name, arm, seed, self.fine_tune.get(name))
            for seed in self.seeds
            for name, arm in self.arms.items()
        ]
        runs += [
            Run(
                swept_name(form, w), replace(self.arms[BASELINE], form=form, race_weight=w), s, None
            )
            for s in self.seeds[: self.sweep_seeds]
            for form, weights in self.sweep.items()
            for w in weights
        ]
        return sorted(runs, key=lambda run: run.start is not None)
