"""Time the official SAM architecture, with random weights: python -m benchmarks.official.

The naive baseline runs the same networks in float32, with a whole pass for each age.
Without bfloat16 instructions, the row `reduced precision` is in float32 too.
"""

import argparse
import functools
import itertools
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.timing import Job, seconds, side_by_side
from fairage.core.device import best_device, to_pixels, working_type
from fairage.lifespan.aging import lifespan
from fairage.models import encoder, generator
from fairage.models.sam import Sam
from fairage.models.weights import frozen

AGES = list(range(0, 101, 10))
NAIVE, FLOAT32, REDUCED = "naive", "float32", "reduced precision"


@functools.cache
def random_sam() -> Sam:
    with best_device():
        shapes = replace(encoder.OFFICIAL, reads_age=True), encoder.OFFICIAL
        aging, inverting = map(encoder.Encoder, shapes)
        return frozen(Sam(aging, inverting, generator.Generator(generator.OFFICIAL), False))


def _fast_jobs(ages: list[float], anchors: list[float] | None) -> dict[str, Job]:
    def job(float32: bool) -> None:
        for aged in lifespan(random_sam(), _face(), ages, None, anchors, float32):
            to_pixels(aged.drawn)

    return {FLOAT32: lambda: job(True), REDUCED: lambda: job(False)}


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
    return {NAIVE: lambda: [*map(_naive_codes, AGES)], **_fast_jobs([*AGES], None)}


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

    return {NAIVE: naive, **_fast_jobs(frames, [*anchors])}


def share_of_peak(job: Job, took_seconds: float) -> str:
    """The job's rate of arithmetic, against that of a large matrix product in the working type."""
    with FlopCounterMode(display=False) as counter:
        job()
    side = 8192 if best_device().type == "cuda" else 2048
    matrix = torch.randn(side, side, device=best_device(), dtype=working_type(best_device()))
    peak = 2 * side**3 / min(seconds(lambda: matrix @ matrix) for _ in range(10))
    rate = counter.get_total_flops() / took_seconds
    return f"{rate / 1e12:.3g} TFLOP/s, {rate / peak:.0%} of a matrix product's {peak / 1e12:.3g}"


def main(decades: int, repeats: int, peers: Mapping[str, Mapping[str, Job]] = {}) -> None:
    """`peers` has further jobs for `lifespan` and `video`, such as another implementation's."""
    jobs = {**peers.get("lifespan", {}), **lifespan_jobs()}
    medians = side_by_side("lifespan", jobs, repeats)
    print(share_of_peak(jobs[REDUCED], medians[REDUCED]))
    side_by_side("video", {**peers.get("video", {}), **video_jobs(decades)}, 1, warm_ups=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--decades", type=int, default=1, help="of the video; a whole life has 10")
    parser.add_argument("--repeats", type=int, default=3)
    main(**vars(parser.parse_args()))
