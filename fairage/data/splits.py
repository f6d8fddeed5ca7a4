"""A split that keeps near copies together and never moves an image it has placed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from fairage.core.settings import Settings

UNUSED = "unused"


@dataclass(frozen=True, kw_only=True)
class SplitSettings(Settings):
    validation: float
    test: float
    seed: int

    def __post_init__(self) -> None:
        self.require_positive("validation", "test")
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must leave a share for training")


def assign_splits(
    manifest: pd.DataFrame, settings: SplitSettings, earlier: Mapping[str, str]
) -> list[str]:
    """A split per row of `manifest` (`sha256`, `person`); `earlier` maps sha256 to its split.

    A new image follows the copies already placed. One that resembles images on both
    sides would leak from either, so it is left unused.
    """
    placed: dict[str, set[str]] = {}
    rows = list(zip(manifest["sha256"], manifest["person"], strict=True))
    for sha256, person in rows:
        if earlier.get(sha256, UNUSED) != UNUSED:
            placed.setdefault(person, set()).add(earlier[sha256])

    def place(person: str) -> str:
        sides = placed.get(person) or {_drawn_split(person, settings)}
        return next(iter(sides)) if len(sides) == 1 else UNUSED

    return [earlier.get(sha256) or place(person) for sha256, person in rows]


def _drawn_split(person: str, settings: SplitSettings) -> str:
    digest = hashlib.sha256(f"{settings.seed}:{person}".encode()).digest()
    draw = int.from_bytes(digest[:8]) / 2**64
    if draw < settings.test:
        return "test"
    return "validation" if draw < settings.test + settings.validation else "train"
