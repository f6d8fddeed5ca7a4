"""Time the official SAM architecture, with random weights: python -m benchmarks.official.

The naive baseline runs the same networks in float32, one age and one kernel launch at a time.
"""

import argparse
import functools
import itertools
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import Job, side_by_side
from fairage.core.device import best_device, to_pixels
from fairage.data.faces import Faces
from fairage.lifespan.aging import lifespan
from fairage.models import encoder, generator
from fairage.models.classifier import Classifier, ClassifierShape
from fairage.models.loss_networks import ArcFace, Dex, Lpips
from fairage.models.sam import Sam
from fairage.models.weights import Model, channels_last
from fairage.train.likeness import OfficialLikeness
from fairage.train.losses import LossWeights
from fairage.train.recipe import FrozenParts, SamRecipe
from fairage.train.settings import ArmSettings, TrainSettings
from fairage.train.teachers import dex_teacher
from fairage.training.loop import Schedule
from fairage.training.step import Step, fastest_step

AGES = list(range(0, 101, 10))
SAM_WEIGHTS = LossWeights(
    pixel=0.25, pixel_crop=1, perceptual=0.1, perceptual_crop=0.6,
    identity=0.1, w_norm=0.005, aging=5, cycle=1,
)  # fmt: skip


def _frozen(model: Model) -> Model:
    return channels_last(model).eval().requires_grad_(False)


@functools.cache
def random_sam() -> Sam:
    with best_device():
        shapes = replace(encoder.OFFICIAL, reads_age=True), encoder.OFFICIAL
        aging, inverting = map(encoder.Encoder, shapes)
        return _frozen(Sam(aging, inverting, generator.Generator(generator.OFFICIAL), False))


def _fast_jobs(ages: list[float], anchors: list[float] | None) -> dict[str, Job]:
    def job(float32: bool) -> None:
        for aged in lifespan(random_sam(), _face(), ages, None, anchors, float32):
            to_pixels(aged.drawn)

    return {"float32": lambda: job(True), "reduced precision": lambda: job(False)}


def _face() -> Tensor:
    return torch.rand(1, 3, 256, 256, device=best_device()) * 2 - 1


@torch.no_grad()
def _naive_codes(age: float) -> Tensor:
    """One whole pass, with its picture."""
    sam, face = random_sam(), _face()
    codes = sam.aged_codes(sam.invert(face), face.new_full((1,), age))
    to_pixels(sam.decoder(codes))
    return codes


def lifespan_jobs() -> dict[str, Job]:
    return {"naive": lambda: [*map(_naive_codes, AGES)], **_fast_jobs([*AGES], None)}


def video_jobs(decades: int) -> dict[str, Job]:
    """There and back, at 24 frames a decade. The way back repeats the frames."""
    anchors = AGES[: decades + 1]
    frames = np.linspace(0, anchors[-1], 24 * decades + 1).tolist()

    @torch.no_grad()
    def naive() -> None:
        keys = [_naive_codes(age) for age in anchors + anchors[-2::-1]]
        for start, end in itertools.pairwise(keys):
            for share in np.linspace(0, 1, 25).tolist():
                to_pixels(random_sam().decoder(start.lerp(end, share)))

    return {"naive": naive, **_fast_jobs(frames, [*anchors])}


def training_jobs(batch_size: int) -> dict[str, Job]:
    sam, trunk = random_sam(), encoder.OFFICIAL.trunk
    with best_device():
        dex = _frozen(Dex((64, 128, 256, 512, 512), 4096))
        lpips = _frozen(Lpips((64, 192, 384, 256, 256)))
        likeness = OfficialLikeness(lpips, _frozen(ArcFace(trunk.widths, trunk.depths, 512)))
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

    def step_of(kind: Callable[..., Step], float32: bool) -> Job:
        with best_device():
            recipe = SamRecipe(faces, parts, settings, arm).to(best_device())
        step = kind(recipe.optimisers(1e-4))

        def terms() -> dict[str, Tensor]:
            with torch.autocast(best_device().type, enabled=False) if float32 else nullcontext():
                return recipe.losses(batch_size, 0)

        return lambda: step(terms, 0)

    jobs = {
        "naive": step_of(Step, True),
        "reduced precision": step_of(fastest_step, False),
    }
    if best_device().type == "cuda":  # on a CPU it is the naive one
        jobs["float32"] = step_of(fastest_step, True)
    return jobs


def print_share_of_peak(medians: Mapping[str, float], counted: Job) -> None:
    """`counted` does the work of the reduced-precision job, without a CUDA graph."""
    with FlopCounterMode(display=False) as counter:
        counted()
    side = 8192 if best_device().type == "cuda" else 2048
    matrix = torch.randn(side, side, device=best_device(), dtype=torch.bfloat16)
    product = side_by_side("matrix product", {"bfloat16": lambda: matrix @ matrix}, 9)["bfloat16"]
    rate, peak = counter.get_total_flops() / medians["reduced precision"], 2 * side**3 / product
    print(f"{rate / 1e12:.3g} TFLOP/s, {rate / peak:.0%} of that product's {peak / 1e12:.3g}")


def main(
    rows: list[str],
    batch_size: int,
    decades: int,
    repeats: int,
    peers: Mapping[str, Mapping[str, Job]] = {},
) -> None:
    """`peers` has further jobs for a row, such as another implementation's."""
    makers = {
        "lifespan": lifespan_jobs,
        "video": lambda: video_jobs(decades),
        "training": lambda: training_jobs(batch_size),
    }
    for row in rows:
        jobs = makers[row]()
        # A CUDA graph is recorded in a job's second call, and a video is long enough by itself.
        counts = {"video": (1, 0), "training": (repeats, 2)}.get(row, (repeats, 1))
        medians = side_by_side(row, {**peers.get(row, {}), **jobs}, *counts)
        print_share_of_peak(medians, jobs["naive" if row == "training" else "reduced precision"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", default=["lifespan", "video", "training"])
    parser.add_argument("--batch-size", type=int, default=6)
    parser.add_argument("--decades", type=int, default=10, help="of the video")
    parser.add_argument("--repeats", type=int, default=5)
    main(**vars(parser.parse_args()))
