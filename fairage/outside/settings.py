"""What `fairage evaluate` and `fairage probe` are asked for."""

from dataclasses import dataclass, field
from typing import Literal

from fairage.core.labels import LIFESPAN_AGES, require_target_ages
from fairage.core.settings import Settings
from fairage.data.crops import CropName
from fairage.data.settings import Column
from fairage.fairness.limits import Limits

JudgeName = Literal["built-in", "deepface", "own"]


@dataclass(frozen=True, kw_only=True)
class PairsSettings(Settings):
    judges: tuple[JudgeName, ...] = ()  # by default the built-in one, and the table's own if any
    identity: str = "auto"  # a model of DeepFace's, or none; auto is Dlib if its file is there
    real: str | None = None  # a dataset of real faces that no model trained on, for KID
    baseline: str | None = None  # by default the model of that name, or else the first
    taught_by: tuple[str, ...] = ()  # JUDGE, or MODEL=JUDGE
    crop: CropName = "auto"  # of square sources
    show_faces: bool = True
    limits: Limits = field(default_factory=Limits)
    columns: dict[str, str] = field(default_factory=dict)  # the table's own headers
    rename: dict[Column, dict[str | int, str]] = field(default_factory=dict)  # its own values


@dataclass(frozen=True, kw_only=True)
class ProbeSettings(Settings):
    people_per_group: int = 40  # per race and gender
    ages: tuple[int, ...] = LIFESPAN_AGES
    model: str = "model"

    def __post_init__(self) -> None:
        self.require_positive("people_per_group")
        require_target_ages(self.ages)
