"""How long, and how fast, to train."""

from dataclasses import dataclass

from fairage.core.errors import FairageError
from fairage.core.settings import Settings

WARM_UP_SHARE, COOL_DOWN_SHARE = 0.02, 0.6


@dataclass(frozen=True, kw_only=True)
class Schedule(Settings):
    steps: int
    batch_size: int
    learning_rate: float
    seed: int

    def __post_init__(self) -> None:
        self.require_positive("steps", "learning_rate")
        self.require_not_negative("seed")
        if self.batch_size < 2:
            raise ValueError("batch_size must be at least 2, for batch normalisation")

    def faces_a_rank(self, ranks: int) -> int:
        if self.batch_size % ranks or self.batch_size < 2 * ranks:
            raise FairageError(
                f"A batch_size of {self.batch_size} cannot be shared among {ranks} processes: "
                "each needs the same number of faces, and at least 2."
            )
        return self.batch_size // ranks

    def rate_factor(self, step: int) -> float:
        """A trapezoid. Ending near 0 does the job of a moving average of the weights."""
        rising = step / max(WARM_UP_SHARE * self.steps, 1)
        falling = (self.steps - step + 1) / (COOL_DOWN_SHARE * self.steps)
        return min(rising, 1.0, falling)
