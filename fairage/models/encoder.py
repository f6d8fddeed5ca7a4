"""The pSp encoder (Richardson et al. 2021), from an image to the generator's code.

With a fourth input plane that holds target age / 100, it is SAM's age encoder.
"""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.labels import MAX_AGE
from fairage.core.settings import Settings
from fairage.models import trunk
from fairage.models.blender import Blender
from fairage.models.generator import AGE_KNOTS, age_basis
from fairage.models.layers import EqualLinear

POOLED_SIDE = 4
GUIDE_GAIN, SHARED_BY_ALL_AGES = 2.5, 0.15  # both only speed up learning
FIRST_MIDDLE_ROW, FIRST_FINE_ROW = 3, 7


@dataclass(frozen=True, kw_only=True)
class TrunkShape(Settings):
    widths: tuple[int, ...]
    depths: tuple[int, ...]
    stem_stride: int
    # pyramid: the official head, a stack of convolutions per row of the code.
    # pooled: one linear layer, whose output fills every row.
    head: Literal["pyramid", "pooled"]

    def __post_init__(self) -> None:
        self.require_positive("stem_stride")
        if len(self.widths) != len(self.depths):
            raise ValueError("widths and depths must have one entry per stage")
        if self.head == "pyramid" and len(self.widths) < 3:
            raise ValueError("the pyramid head needs at least three stages")


@dataclass(frozen=True, kw_only=True)
class EncoderShape(Settings):
    trunk: TrunkShape
    size: int
    rows: int
    style_dim: int
    reads_age: bool = False
    blends: bool = False  # whether an age encoder has a `Blender`, which learns with it
    guide_width: int = 0  # of the `Guide` that an age encoder listens to, if any
    oldest_target: int = MAX_AGE  # that an age encoder was trained for


OFFICIAL = EncoderShape(
    trunk=TrunkShape(
        widths=(64, 128, 256, 512), depths=(3, 4, 14, 3), stem_stride=1, head="pyramid"
    ),
    size=256,
    rows=18,
    style_dim=512,
)


class StyleHead(nn.Module):
    """Halves a feature map down to one pixel, and reads one row of the code from it."""

    def __init__(self, width: int, side: int, style_dim: int) -> None:
        super().__init__()
        self.convs = nn.Sequential()
        for _ in range(side.bit_length() - 1):
            self.convs.extend([nn.Conv2d(width, width, 3, 2, padding=1), nn.LeakyReLU()])
        self.linear = EqualLinear(width, style_dim)

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(self.convs(x).flatten(1))


class AgeHead(nn.Module):
    """Mixes pooled features with the target age. Starts at zero: no change to the face.

    A small trunk needs thousands of steps to carry the age plane up; this is a short cut.
    """

    def __init__(self, style_dim: int, guide_width: int) -> None:
        super().__init__()
        hidden = 2 * style_dim
        self.from_guide = nn.Linear(guide_width, 2 * hidden) if guide_width else None
        self.from_face = nn.Linear(style_dim, hidden)
        self.from_age = nn.Linear(AGE_KNOTS, 2 * hidden)
        self.output = nn.Linear(hidden, style_dim)
        nn.init.zeros_(self.output.weight)
        nn.init.zeros_(self.output.bias)

    def forward(self, features: Tensor, age_years: Tensor, reading: Tensor | None) -> Tensor:
        steering = self.from_age(age_basis(age_years) * AGE_KNOTS**0.5)
        if self.from_guide is not None:
            steering = steering + self.from_guide(GUIDE_GAIN * reading)  # type: ignore[operator]
        scale, shift = steering.chunk(2, dim=1)
        return self.output(F.silu(self.from_face(features) * (1 + scale) + shift))


class Directions(nn.Module):
    """An offset of the code for each entry of a guide's reading, at each knot of target age."""

    def __init__(self, guide_width: int, style_dim: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.zeros(guide_width * AGE_KNOTS, style_dim))

    def forward(self, reading: Tensor, age_years: Tensor) -> Tensor:
        shares = reading[:, :, None] * (age_basis(age_years)[:, None] + SHARED_BY_ALL_AGES)
        return (GUIDE_GAIN * shares.flatten(1) @ self.table).float()[:, None]


class Encoder(nn.Module):
    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        self.blender = Blender() if shape.blends else None
        self.directions = (
            Directions(shape.guide_width, shape.style_dim) if shape.guide_width else None
        )
        widths = shape.trunk.widths
        self.input_layer = trunk.stem(3 + shape.reads_age, widths[0], shape.trunk.stem_stride)
        self.body = trunk.body(widths, shape.trunk.depths)
        if shape.trunk.head == "pooled":
            self.pooled = nn.Linear(widths[-1] * POOLED_SIDE**2, shape.style_dim)
            self.age_head = AgeHead(shape.style_dim, shape.guide_width) if shape.reads_age else None
            return
        coarse_side = shape.size // shape.trunk.stem_stride >> len(widths)
        self.styles = nn.ModuleList(
            StyleHead(widths[-1], coarse_side << _pyramid_level(row), shape.style_dim)
            for row in range(shape.rows)
        )
        self.latlayer1 = nn.Conv2d(widths[-2], widths[-1], 1)
        self.latlayer2 = nn.Conv2d(widths[-3], widths[-1], 1)

    def forward(
        self, images: Tensor, age_years: Tensor | None = None, reading: Tensor | None = None
    ) -> Tensor:
        """Offsets from the average code, (n, rows, style_dim), for images in [-1, 1]."""
        offsets = self._offsets(images, age_years, reading)
        return offsets if self.directions is None else offsets + self.directions(reading, age_years)

    def _offsets(self, images: Tensor, age_years: Tensor | None, reading: Tensor | None) -> Tensor:
        if age_years is not None:
            plane = (age_years / MAX_AGE)[:, None, None, None].expand_as(images[:, :1])
            images = torch.cat([images, plane], dim=1)
        x = self.input_layer(images.contiguous(memory_format=torch.channels_last))
        stage_ends = set(accumulate(self.shape.trunk.depths))
        stages = []
        for count, unit in enumerate(self.body, start=1):
            x = unit(x)
            if count in stage_ends:
                stages.append(x)
        if self.shape.trunk.head == "pyramid":
            return self._read_pyramid(stages)
        code = self.pooled(F.adaptive_avg_pool2d(x, POOLED_SIDE).flatten(1))
        if self.age_head is not None:
            code = self.age_head(code, age_years, reading)
        return code.float()[:, None].expand(-1, self.shape.rows, -1)

    def _read_pyramid(self, stages: list[Tensor]) -> Tensor:
        maps = [stages[-1]]  # coarse, middle, fine
        for lateral in (self.latlayer1(stages[-2]), self.latlayer2(stages[-3])):
            side = lateral.shape[-1]
            maps.append(
                F.interpolate(maps[-1], side, mode="bilinear", align_corners=True) + lateral
            )
        rows = [head(maps[_pyramid_level(row)]) for row, head in enumerate(self.styles)]
        return torch.stack(rows, dim=1).float()


def _pyramid_level(row: int) -> int:
    return (row >= FIRST_MIDDLE_ROW) + (row >= FIRST_FINE_ROW)
