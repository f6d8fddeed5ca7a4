"""What a dataset should look like, and how far from that it may be."""

from dataclasses import dataclass, field
from typing import Literal

from fairage.core.settings import Settings

Attribute = Literal["race", "gender", "age_band"]
Grouping = Literal[
    "race", "gender", "age_band",
    "race_gender", "race_age_band", "gender_age_band", "race_gender_age_band",
]  # fmt: skip
Measure = Literal["imbalance_ratio", "entropy", "distance", "smallest_group", "dependence"]


@dataclass(frozen=True, kw_only=True)
class ProfileSettings(Settings):
    # Shares, or any numbers in proportion. An attribute that has none should be uniform.
    target: dict[Attribute, dict[str, float]] = field(default_factory=dict)
    limits: dict[Measure, dict[Grouping, float]] = field(default_factory=dict)
    show_faces: bool = True

    def __post_init__(self) -> None:
        for attribute, shares in self.target.items():
            if not (min(shares.values(), default=0) >= 0 and sum(shares.values()) > 0):
                raise ValueError(f"the target of {attribute} needs shares of 0 or more, not all 0")
        if set(self.limits.get("dependence", ())) - {
            "race_gender",
            "race_age_band",
            "gender_age_band",
        }:
            raise ValueError("a limit on dependence takes two attributes, such as race_age_band")
