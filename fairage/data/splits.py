"""A split that keeps each person on one side and never moves an image it has placed."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from fairage.core.settings import Settings

TRAIN, HELD_OUT, UNUSED = "train", ("test", "validation"), "unused"


@dataclass(frozen=True, kw_only=True)
class SplitSettings(Settings):
    validation: float = 0.1
    test: float = 0.1
    seed: int = 0

    def __post_init__(self) -> None:
        self.require_positive("validation", "test")
        if self.validation + self.test >= 1:
            raise ValueError("validation and test must leave a share for training")


def assign_splits(
    manifest: pd.DataFrame, settings: SplitSettings, earlier: Mapping[str, str]
) -> list[str]:
    """A split per row of `manifest`; `earlier` maps an image's sha256 to its split.

    A new image follows those of its person that are placed already. If they lie on two sides
    it would leak from either, so it is left unused. A new person goes where the source puts
    them, to the most held-out side if it names several, or else where their hash draws them.
    """
    if manifest["given_split"].isin(HELD_OUT).all():  # then it is all the data, not a part of it
        manifest = manifest.assign(given_split="")
    columns = ("sha256", "person", "dataset", "given_split")
    rows = list(zip(*(manifest[column].tolist() for column in columns), strict=True))
    placed: dict[str, set[str]] = defaultdict(set)
    given: dict[str, set[str]] = defaultdict(set)
    named: dict[str, set[str]] = defaultdict(set)
    for sha256, person, dataset, given_split in rows:
        if earlier.get(sha256, UNUSED) != UNUSED:
            placed[person].add(earlier[sha256])
        if given_split:
            given[person].add(given_split)
            named[dataset].add(given_split)
    # A source's training faces supply only the held-out splits that it does not have itself.
    not_drawn = {person: named[dataset] for _, person, dataset, side in rows if side == TRAIN}

    def place(person: str) -> str:
        if sides := placed.get(person):
            return next(iter(sides)) if len(sides) == 1 else UNUSED
        if held_out := [side for side in HELD_OUT if side in given.get(person, ())]:
            return held_out[0]
        drawn = _drawn_split(person, settings)
        return TRAIN if drawn in not_drawn.get(person, ()) else drawn

    return [earlier.get(sha256) or place(person) for sha256, person, _, _ in rows]


def _drawn_split(person: str, settings: SplitSettings) -> str:
    digest = hashlib.sha256(f"{settings.seed}:{person}".encode()).digest()
    draw = int.from_bytes(digest[:8]) / 2**64
    if draw < settings.test:
        return "test"
    return "validation" if draw < settings.test + settings.validation else TRAIN
