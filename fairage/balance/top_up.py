"""Top up each thin race x gender x age cell of the training split."""

from dataclasses import dataclass

import pandas as pd

from fairage.balance.draw import confirmed, draw_faces, no_copies, with_ages
from fairage.balance.fill import fill
from fairage.core.settings import Settings
from fairage.data.copies import thumbnails
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator
from fairage.profile.counts import LEVELS, cell_counts, levels_of

MOST_DRAWS_A_FACE = 4.5


@dataclass(frozen=True, kw_only=True)
class TopUpSettings(Settings):
    faces_per_cell: int
    truncation: float  # 1 keeps the generator's full variety; less gives plainer, cleaner faces
    seed: int

    def __post_init__(self) -> None:
        self.require_positive("truncation")
        self.require_not_negative("faces_per_cell", "seed")


def top_up(
    faces: Faces, generator: Generator, teacher: Classifier, settings: TopUpSettings
) -> tuple[Faces, pd.DataFrame]:
    """Return `faces` followed by the synthetic ones, and a table of the cells.

    A cell that the generator cannot draw convincingly stays `short`; it gets no wrong faces.
    """
    cells = cell_counts(faces.split("train").table, levels_of(faces.table))
    cells = cells.rename(columns={"faces": "real"})
    cells["short"] = (settings.faces_per_cell - cells["real"]).clip(lower=0)
    held_out = thumbnails(faces.pixels[faces.table["split"] != "train"])

    def draw(wanted: pd.DataFrame) -> Faces:
        drawn = draw_faces(generator, with_ages(wanted), settings.truncation)
        drawn.table["usable"] = confirmed(drawn, teacher) & no_copies(drawn.pixels, held_out)
        return drawn

    parts, cells = fill(cells, list(LEVELS), draw, settings.seed, MOST_DRAWS_A_FACE)
    return Faces.concat([faces, *parts]), cells
