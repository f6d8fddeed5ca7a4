"""The faces that a report shows: examples, the worst cases, and outputs with no face."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from fairage.core.pixels import Pixels
from fairage.data.faces import Faces, in_turn
from fairage.fairness.metrics import pair_values, scored_pairs
from fairage.lifespan.strips import SHOWN_AGES, TILE

MOST_EXAMPLES, MOST_STEPS, MOST_CASES = 12, 12, 8


class Shown(NamedTuple):
    picture: Image.Image
    caption: str


class Example(NamedTuple):
    source: Shown
    arms: dict[str, list[Shown]]  # by rising target age


@dataclass(frozen=True)
class Gallery:
    sources: Pixels
    aged: Mapping[str, Faces]
    pairs: Mapping[str, pd.DataFrame]  # per arm, from `measure_pairs`

    def examples(self) -> list[Example]:
        """Of each race and gender, the first source in mid-life: never chosen by result."""
        people = self._judged(next(iter(self.pairs))).drop_duplicates("source")
        people = people[people["source_face_found"]]
        in_mid_life = (
            people["age"].astype(float).fillna(people["source_judged_age"]).between(*SHOWN_AGES)
        )
        chosen = people.iloc[np.argsort(~in_mid_life, kind="stable")].drop_duplicates(
            ["race", "gender"]
        )
        return [
            Example(
                Shown(_tile(self.sources[row["source"]]), f"{row['race']}, {row['gender']}"),
                {arm: self._steps(arm, row["source"]) for arm in self.pairs},
            )
            for row in chosen.sort_values(["race", "gender"]).head(MOST_EXAMPLES).to_dict("records")
        ]

    def worst_cases(self) -> dict[str, list[Shown]]:
        """Changes to white come before other changes, and larger changes of skin tone first."""
        cases = {}
        for arm in self.pairs:
            pairs = self._judged(arm)
            values = pair_values(pairs).assign(tone=lambda v: v["skin_tone_shift"].abs())
            drifted = values[values["race_drift"] == 1].fillna({"drift_to_white": 0})
            ranked = pairs.loc[
                drifted.sort_values(["drift_to_white", "tone"], ascending=False).index
            ]
            cases[arm] = [
                self._case(
                    arm, row, f"{row['race']} → {row['judged_race']}, aged to {row['target_age']}"
                )
                for row in _few_of(ranked.drop_duplicates("source"))
            ]
        return cases

    def faceless(self) -> dict[str, list[Shown]]:
        cases = {}
        for arm in self.pairs:
            pairs = self._judged(arm)
            lost = pairs[scored_pairs(pairs.assign(face_found=~pairs["face_found"]))]
            cases[arm] = [
                self._case(arm, row, f"{row['race']}, aged to {row['target_age']}")
                for row in _few_of(lost)
            ]
        return cases

    def _judged(self, arm: str) -> pd.DataFrame:
        pairs = self.pairs[arm]
        return pairs[pairs["judge"] == pairs["judge"].iloc[0]]

    def _steps(self, arm: str, source: int) -> list[Shown]:
        rows = self._judged(arm).query("source == @source").drop_duplicates("target_age")
        spread = np.unique(np.linspace(0, len(rows) - 1, MOST_STEPS).round().astype(int))
        return [
            Shown(_tile(self.aged[arm].pixels[row["output"]]), f"{arm}, {row['target_age']}")
            for row in rows.sort_values("target_age").iloc[spread].to_dict("records")
        ]

    def _case(self, arm: str, row: dict[Any, Any], caption: str) -> Shown:
        faces = self.sources[row["source"]], self.aged[arm].pixels[row["output"]]
        return Shown(
            Image.fromarray(np.hstack([np.asarray(_tile(face)) for face in faces])), caption
        )


def _few_of(ranked: pd.DataFrame) -> list[dict[Any, Any]]:
    """The races take turns, so that no one group fills the page."""
    return in_turn(ranked, "race").head(MOST_CASES).to_dict("records")


def _tile(face: Pixels) -> Image.Image:
    return Image.fromarray(np.asarray(face)).resize((TILE, TILE), Image.Resampling.LANCZOS)
