"""What all arms share, and what tells one from another."""

from dataclasses import dataclass, field, fields, replace
from typing import Literal

from fairage.core.settings import Settings
from fairage.train.losses import LossWeights
from fairage.train.preservation import Form
from fairage.training.schedule import Schedule

Preserved = Literal["gender", "expression"]
TeacherName = Literal["built_in", "deepface", "dex"]
Taught = Literal["age", "race", "gender", "expression"]

USUAL_TEACHERS: dict[Taught, tuple[TeacherName, ...]] = {
    "age": ("built_in",),
    "race": ("built_in",),
    "gender": ("built_in",),
    "expression": ("deepface",),
}


@dataclass(frozen=True, kw_only=True)
class ArmSettings(Settings):
    data: Literal["real", "balanced"]
    race_weight: float
    carry_detail: bool  # add back what the generator could not redraw of the source
    learn_blend: bool = False  # a small network decides where to, in place of a fixed rule
    guided: bool = False  # the encoder is told the built-in teacher's reading of the source
    least_lead: float | None = None  # in log-odds, that `rivals` asks of a face's own race
    form: Form = "verdict"
    preserve: dict[Preserved, float] = field(default_factory=dict)  # weights, beside race's
    weights: dict[str, float] = field(default_factory=dict)  # in place of the preset's
    equal_races: bool = False  # whether batches hold each race equally often
    keep_age_share: float = 1 / 3  # of the targets, which are the source's own age
    overshoot: float = 0  # the teachers are asked for this share more years than a face gains
    colour_gradient: float = 0  # the share of the teachers' gradient on colour that is let through

    def __post_init__(self) -> None:
        self.require_not_negative("race_weight", "keep_age_share", "overshoot", "colour_gradient")
        if self.learn_blend and not self.carry_detail:
            raise ValueError("learn_blend needs carry_detail")
        if unknown := set(self.weights) - {loss.name for loss in fields(LossWeights)}:
            raise ValueError(f"weights has no loss named {min(unknown)}")
        if min([*self.weights.values(), *self.preserve.values()], default=0) < 0:
            raise ValueError("a weight must be 0 or more")

    @property
    def preserved(self) -> dict[str, float]:
        """The attributes that have a weight."""
        weights = [("race", self.race_weight), *self.preserve.items()]
        return {attribute: weight for attribute, weight in weights if weight > 0}


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    weights: LossWeights
    oldest_target: int
    validation_faces: int
    schedule: Schedule
    cycle_share: float = 1  # of each batch, which is aged back
    optimiser: Literal["muon", "ranger"] = "muon"
    teachers: dict[Taught, tuple[TeacherName, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.require_positive("oldest_target", "validation_faces", "cycle_share")
        for attribute, names in self.teachers.items():
            able = {*USUAL_TEACHERS[attribute], "deepface", *(["dex"] * (attribute == "age"))}
            if not names or not able.issuperset(names):
                raise ValueError(f"the teachers of {attribute} must be among {sorted(able)}")

    def weights_of(self, arm: ArmSettings) -> LossWeights:
        return replace(self.weights, **arm.weights)

    def lessons(self, arm: ArmSettings) -> dict[TeacherName, set[str]]:
        """What each teacher teaches this arm."""
        lessons: dict[TeacherName, set[str]] = {}
        for attribute, names in (USUAL_TEACHERS | self.teachers).items():
            for name in names if attribute in ("age", *arm.preserved) else ():
                lessons.setdefault(name, set()).add(attribute)
        return lessons
