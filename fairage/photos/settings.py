"""What `fairage age` is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairage.core.labels import require_target_ages
from fairage.core.settings import Settings

MOST_MODELS = 4


@dataclass(frozen=True, kw_only=True)
class AgeSettings(Settings):
    ages: tuple[int, ...] = (5, 15, 30, 45, 60, 80)
    models: tuple[str | Path, ...] = ("fair",)  # shipped names or files; several go side by side
    face: Literal["largest", "all"] | int = "largest"  # a number counts from 1, left to right
    aligned: bool = False  # the input is the model's crop already
    video: bool = False
    gif: bool = False
    reference: Path | None = None  # a photo whose face lends its style
    style_rows: tuple[int, ...] | None = None  # of the code; by default those that hold colour
    style_strength: float = 1.0
    precision: Literal["auto", "float32"] = "auto"

    def __post_init__(self) -> None:
        require_target_ages(self.ages)
        if not 1 <= len(self.models) <= MOST_MODELS:
            raise ValueError(f"name from 1 to {MOST_MODELS} models")
        if self.face not in ("largest", "all") and not (
            isinstance(self.face, int) and self.face > 0
        ):
            raise ValueError("face must be largest, all, or a number from 1")
        if not 0 <= self.style_strength <= 1:
            raise ValueError("style_strength must be from 0 to 1")
