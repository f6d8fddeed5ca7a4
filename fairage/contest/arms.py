"""What each arm trains on, and its guesses on the test faces."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from fairage.balance import relabel
from fairage.balance.draw import draw_faces, read_labels, seeded_noise, with_labels
from fairage.balance.fill import Draw, fill
from fairage.balance.painter import Painter
from fairage.contest.models import GAN, VAE, seen_by
from fairage.contest.network import Contestant, DbVae, GroupDro, Target, balanced_by
from fairage.contest.settings import Arm, ContestSettings
from fairage.contest.steering import Levelled, Steered
from fairage.core.device import to_pixels
from fairage.core.labels import AGE_BANDS
from fairage.data.faces import Faces
from fairage.models.generator import Generator
from fairage.models.vae import ConditionalVae
from fairage.models.weights import load_model
from fairage.training.batches import label_tensors
from fairage.training.loop import train

MOST_GAN_DRAWS_A_FACE = 6
NOT_BALANCED = ("skewed", "db_vae")  # all others draw each cell equally often
AUGMENTED = (
    "balanced_augmented",
    "group_dro",
    "steered",
    "relabelled_augmented",
    "relabelled_steered",
)
RECIPES: dict[str, type[Contestant]] = {
    "db_vae": DbVae,
    "group_dro": GroupDro,
    "steered": Steered,
    "relabelled_steered": Steered,
}


def lacking(faces: Faces, settings: ContestSettings) -> pd.DataFrame:
    """A row per cell: its `skewed` faces, its `real` ones in all, and how `short` it is."""
    cells = pd.DataFrame(list(settings.split.counts), columns=["race", "gender"])
    if settings.target == "age_band":
        cells = cells.merge(pd.DataFrame({"age_band": AGE_BANDS}), how="cross")
    by = balanced_by(settings.target)
    counts = faces.split("train").table.groupby(by)["skewed"].agg(skewed="sum", real="size")
    cells = cells.join(counts, on=by).fillna(0).astype({"skewed": int, "real": int})
    return cells.assign(short=(settings.faces_per_cell - cells["skewed"]).clip(lower=0))


def training_faces(faces: Faces, arm: Arm, settings: ContestSettings, models: Path) -> Faces:
    """`models` is the folder of the arm's generators and teacher, if it has any."""
    whole, by = faces.split("train"), balanced_by(settings.target)
    if arm.method == "whole_split":
        return whole
    if arm.method == "real_top_up":
        table = whole.table.sort_values(["skewed", "sha256"], ascending=[False, True])
        rank = table.groupby(by).cumcount()
        return whole.select(table.index[table["skewed"] | (rank < settings.faces_per_cell)])
    skewed = whole.select(whole.table["skewed"])
    if not arm.models:
        return skewed
    cells, seed, painter = lacking(faces, settings), settings.schedule.seed, Painter.load(models)
    if arm.method.startswith("relabelled"):
        draw = relabel.relabelling(painter, seen_by(faces, arm.models).split("train"), skewed.table)
        limits = relabel.MOST_DRAWS_A_FACE, relabel.LEAST_AGREEMENT
    else:
        draw = _as_published(arm.method, painter, models, skewed.table)
        limits = MOST_GAN_DRAWS_A_FACE, 0
    return Faces.concat([skewed, *fill(cells, by, draw, seed, *limits).parts])


def _as_published(method: str, painter: Painter, models: Path, like: pd.DataFrame) -> Draw:
    """A conditional model's faces get the labels that were asked, and the GAN's the teacher's."""
    drawers: dict[str, Callable[[pd.DataFrame], Faces]] = {
        "stylegan": lambda wanted: draw_faces(painter.generator, wanted, truncation=1),
        "gan": lambda wanted: draw_faces(load_model(models / GAN, Generator), wanted, truncation=1),
        "vae": lambda wanted: _decoded(load_model(models / VAE, ConditionalVae), wanted),
    }

    def draw(wanted: pd.DataFrame) -> Faces:
        drawn = drawers[method](with_labels(wanted, like))
        table = read_labels(drawn.pixels, painter.teacher) if method == "gan" else drawn.table
        return Faces(table.assign(seed=wanted["seed"], usable=True), drawn.pixels)

    return draw


@torch.no_grad()
def _decoded(vae: ConditionalVae, wanted: pd.DataFrame) -> Faces:
    inputs = (
        seeded_noise(wanted["seed"], vae.shape.latents),
        *label_tensors(wanted, vae.shape.races),
    )
    batches = zip(*(x.split(64) for x in inputs), strict=True)
    return Faces(wanted, np.concatenate([to_pixels(vae(*batch)) for batch in batches]))


def contestant(faces: Faces, training: Faces, arm: Arm, target: Target) -> Contestant:
    validation = faces.split("validation")
    if arm.method.endswith("levelled"):
        return Levelled(training, validation, target, seen_by(faces, arm.models).split("train"))
    ways = arm.method not in NOT_BALANCED, arm.method in AUGMENTED
    return RECIPES.get(arm.method, Contestant)(training, validation, target, *ways)


def guesses(
    faces: Faces, training: Faces, arm: Arm, settings: ContestSettings, checkpoints: Path
) -> pd.DataFrame:
    """A row per seed and test face, with its labels, the `answer` and the classifier's `guess`."""
    test, rows = faces.split("test"), []
    labels = test.table[["person", "race", "gender", "age_band"]].assign(
        answer=test.table[settings.target]
    )
    for seed in settings.seeds:
        torch.manual_seed(seed)
        recipe = contestant(faces, training, arm, settings.target)
        train(
            recipe,
            replace(settings.schedule, seed=seed),
            checkpoints / f"{seed}.safetensors",
            arm.name,
        )
        rows.append(
            labels.assign(arm=arm.name, seed=seed, guess=recipe.guesses(test.pixels, recipe.best))
        )
    return pd.concat(rows, ignore_index=True)
