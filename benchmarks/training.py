"""Time a training step of the official SAM, with random weights: python -m benchmarks.training.

The naive baseline is the same step in float32, one kernel launch at a time. Each way has a
process of its own, as one takes about 16 GB.
"""

import argparse
import statistics
from collections.abc import Mapping
from contextlib import nullcontext

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from benchmarks.official import FLOAT32, NAIVE, REDUCED, random_sam, share_of_peak
from benchmarks.timing import new_process, seconds, show
from fairage.core.device import best_device
from fairage.data.faces import Faces
from fairage.models import encoder
from fairage.models.classifier import Classifier, ClassifierShape
from fairage.models.loss_networks import ArcFace, Dex, Lpips
from fairage.models.weights import frozen
from fairage.train.likeness import OfficialLikeness
from fairage.train.losses import LossWeights
from fairage.train.recipe import FrozenParts, SamRecipe
from fairage.train.settings import ArmSettings, TrainSettings
from fairage.train.teachers import dex_teacher
from fairage.training.schedule import Schedule
from fairage.training.step import Step, fastest_step

WARM_UPS = 2  # a CUDA graph is recorded in the second step
SAM_WEIGHTS = LossWeights(
    pixel=0.25, pixel_crop=1, perceptual=0.1, perceptual_crop=0.6,
    identity=0.1, w_norm=0.005, aging=5, cycle=1,
)  # fmt: skip


def official_recipe(batch_size: int) -> SamRecipe:
    sam, trunk = random_sam(), encoder.OFFICIAL.trunk
    with best_device():
        dex = frozen(Dex((64, 128, 256, 512, 512), 4096))
        lpips = frozen(Lpips((64, 192, 384, 256, 256)))
        likeness = OfficialLikeness(lpips, frozen(ArcFace(trunk.widths, trunk.depths, 512)))
    selector = Classifier(ClassifierShape(architecture="plain", size=64))
    parts = FrozenParts(sam.decoder, sam.pretrained_encoder, [dex_teacher(dex)], selector, likeness)
    labels = {"race": "white", "gender": "male", "age": 30, "sha256": ""}
    table = pd.DataFrame({"split": ["train", "validation"] * 8, **labels})
    faces = Faces(table, np.random.default_rng(0).integers(0, 256, (16, 256, 256, 3), np.uint8))
    schedule = Schedule(steps=1, batch_size=batch_size, learning_rate=1e-4, seed=0)
    settings = TrainSettings(
        weights=SAM_WEIGHTS,
        oldest_target=100,
        validation_faces=1,
        schedule=schedule,
        optimiser="ranger",
    )
    arm = ArmSettings(data="real", race_weight=0, carry_detail=False)
    with best_device():
        return SamRecipe(faces, parts, settings, arm).to(best_device())


def step_seconds(way: str, batch_size: int, repeats: int) -> float:
    recipe = official_recipe(batch_size)
    optimisers = recipe.optimisers(1e-4)
    step = Step(optimisers) if way == NAIVE else fastest_step(optimisers)

    def terms() -> dict[str, Tensor]:
        with nullcontext() if way == REDUCED else torch.autocast(best_device().type, enabled=False):
            return recipe.losses(batch_size, 0)

    times = [seconds(lambda: step(terms, 0)) for _ in range(WARM_UPS + repeats)]
    median = statistics.median(times[WARM_UPS:])
    if way == REDUCED:
        print(share_of_peak(lambda: Step(optimisers)(terms, 0), median))
    return median


def main(batch_size: int, repeats: int, peers: Mapping[str, float] = {}) -> None:
    """`peers` has the seconds that other implementations took."""
    medians = dict(peers)
    on_gpu = torch.cuda.is_available()  # on a CPU, the float32 step is the naive one
    for way in (NAIVE, FLOAT32, REDUCED) if on_gpu else (NAIVE, REDUCED):
        with new_process() as process:
            medians[way] = process.submit(step_seconds, way, batch_size, repeats).result()
    show(f"step of {batch_size} faces", medians)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch-size", type=int, default=6 if torch.cuda.is_available() else 2)
    parser.add_argument("--repeats", type=int, default=3)
    main(**vars(parser.parse_args()))
