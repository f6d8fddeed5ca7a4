"""`fairage balance`, from the sources to the dataset that it writes."""

import functools
import hashlib
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairage.balance.clusters import Clusters
from fairage.balance.dataset import write_dataset
from fairage.balance.fill import Draw, fill
from fairage.balance.painter import Painter, train_painter
from fairage.balance.plan import balanced_columns, cells_to_fill
from fairage.balance.relabel import LEAST_AGREEMENT, MOST_DRAWS_A_FACE, relabelling
from fairage.balance.settings import BalanceSettings
from fairage.core.errors import FairageError
from fairage.core.labels import RACES
from fairage.core.shipped import SHIPPED
from fairage.core.storage import write_csv
from fairage.data.faces import Faces
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.data.splits import HELD_OUT, TRAIN
from fairage.data.store import for_training
from fairage.data.vocabulary import ATTRIBUTES
from fairage.profile.counts import LEVELS, cell_counts

MODELS, CHECKPOINTS = "models", ".checkpoints"
LEAST_TO_TRAIN_ON = 100
UNKNOWN_GROUP = "the generator does not know this group"
NOT_CREDIBLE = "the teacher rarely sees this group in the faces drawn for it"
GAVE_UP = "too few of the faces drawn were usable"


@dataclass(frozen=True)
class Balanced:
    labels: pd.DataFrame  # as in labels.csv
    cells: pd.DataFrame  # as in cells.csv
    rejected: pd.DataFrame
    drawn_by: str

    def findings(self) -> list[str]:
        added = self.labels["synthetic"].sum()
        by = [column for column in self.cells if column in ("cluster", *ATTRIBUTES)]
        sentences = [
            f"{len(self.labels) - added:,} faces were read, and {len(self.rejected):,} set aside.",
            f"To balance by {' and '.join(by)}, {added:,} model-labelled faces were drawn "
            f"by {self.drawn_by}.",
        ]
        for cell in self.cells[self.cells["short"] > 0].to_dict("records"):
            name = " ".join(f"cluster {cell[c]}" if c == "cluster" else cell[c] for c in by)
            sentences.append(f"  {name} is {cell['short']:,} faces short: {cell['problem']}.")
        return sentences


def balance(
    *sources: str | Path,
    out: str | Path,
    reading: IngestSettings | None = None,
    settings: BalanceSettings | None = None,
) -> Balanced:
    """Write the sources' faces, and the synthetic ones that balance them, into `out`.

    `out` must be new or empty, but for what an interrupted training left there. The faces have
    the generator's crop and size, whatever `reading` says of those.
    """
    out, settings = Path(out).expanduser(), settings or BalanceSettings()
    if out.exists() and {entry.name for entry in out.iterdir()} - {CHECKPOINTS}:
        raise FairageError(f"{out} is not empty. Name a new folder.")
    painter = None if settings.train else Painter.load((settings.models or SHIPPED).expanduser())
    size = (painter.generator.shape if painter else settings.training.autoencoder.generator).size
    reading = replace(reading or IngestSettings(), size=size, frame=IngestSettings().frame)
    known = painter.generator.shape.races if painter else None
    with tempfile.TemporaryDirectory() as cache:
        dataset = ingest(
            sources, reading, Path(cache), vocabulary=RACES if known == RACES else None
        )
        real = dataset.faces()
    if real.table["given_split"].isin(HELD_OUT).all():  # then it is all the data, not a part of it
        real.table["given_split"] = ""
    counted = ~real.table["given_split"].isin(HELD_OUT)
    by = balanced_columns(real.table[counted], settings)
    clusters = Clusters(real.select(counted), settings.clusters) if by == ["cluster"] else None
    if clusters:
        real.table["cluster"] = pd.Series(clusters.members, real.table.index[counted], "Int64")
    table = for_training(real.table, own_races=True)
    cells = cells_to_fill(table[counted], by, settings)
    painter = painter or _trained(Faces(table, real.pixels), counted, settings, out)
    draw: Draw
    if clusters:
        draw, drawable = functools.partial(clusters.draw, painter, real), cells["short"] >= 0
    else:
        draw = relabelling(painter, real, _examples(table[counted], painter))
        drawable = _drawable(cells, painter)
    possible = cells.assign(short=cells["short"] * drawable)
    parts, filled = fill(possible, by, draw, settings.seed, MOST_DRAWS_A_FACE, LEAST_AGREEMENT)
    cells = _explained(
        filled.assign(short=filled["short"].where(drawable, cells["short"])), drawable
    )
    if settings.train:
        painter.save(out / MODELS)
    write_csv(out / "cells.csv", cells.round(3))
    write_csv(out / "rejected.csv", dataset.rejected[["file", "reason"]])
    labels = write_dataset(out, real, parts)
    shutil.rmtree(out / CHECKPOINTS, ignore_errors=True)
    return Balanced(labels, cells, dataset.rejected, _drawn_by(settings, out))


def _trained(faces: Faces, counted: pd.Series, settings: BalanceSettings, out: Path) -> Painter:
    """On all that the source does not hold out, but for a validation sample."""
    table = faces.table.copy()
    table.loc[counted & (table["split"] == "test"), "split"] = TRAIN
    if (count := (table["split"] == TRAIN).sum()) < LEAST_TO_TRAIN_ON:
        raise FairageError(
            f"{count} labelled faces are too few to train on. Use the shipped generator."
        )
    if not table["split"].eq("validation").any():
        table.loc[table.index[table["split"] == TRAIN][::10], "split"] = "validation"
    job = repr(settings.training) + table[["sha256", "race", "gender", "age", "split"]].to_csv()
    checkpoints = out / CHECKPOINTS / hashlib.sha256(job.encode()).hexdigest()[:16]
    return train_painter(
        Faces(table, faces.pixels), settings.training, settings.backbone, checkpoints
    )


def _known(painter: Painter) -> dict[str, Sequence[str]]:
    return {**LEVELS, "race": painter.generator.shape.races}


def _drawable(cells: pd.DataFrame, painter: Painter) -> pd.Series:
    known = _known(painter)
    return cells[cells.columns.intersection(known)].isin(known).all(axis=1)


def _examples(table: pd.DataFrame, painter: Painter) -> pd.DataFrame:
    """The labels that the generator knows among the data's, or else one of each that it knows."""
    examples = table[_drawable(table, painter)]
    return examples if len(examples) else cell_counts(examples, _known(painter))


def _explained(cells: pd.DataFrame, drawable: pd.Series) -> pd.DataFrame:
    causes = [cells["short"] == 0, ~drawable, cells["agreement"] < LEAST_AGREEMENT]
    return cells.assign(problem=np.select(causes, ["", UNKNOWN_GROUP, NOT_CREDIBLE], GAVE_UP))


def _drawn_by(settings: BalanceSettings, out: Path) -> str:
    if settings.train:
        return f"a generator that was trained on these faces, now in {out / MODELS}"
    return f"the generator in {settings.models}" if settings.models else "the shipped generator"
