"""What `fairage audit` is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from fairage.core.settings import Settings


@dataclass(frozen=True, kw_only=True)
class AuditSettings(Settings):
    keywords: Path | None = None  # a table of the user's own, in place of the 13
    base_rates: Path | None = None  # a table of real-world shares
    labels: Path | None = None  # corrected labels of the images; by default those in the output
    judge: Literal["built-in", "deepface"] = "built-in"
    judge_error: float | None = None  # the share of labels that are wrong

    def __post_init__(self) -> None:
        if not 0 <= (self.judge_error or 0) < 0.5:
            raise ValueError("judge_error must be a fraction from 0 to below 0.5")
