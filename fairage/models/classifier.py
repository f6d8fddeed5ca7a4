"""Race, gender and age from a face: the teacher, the selector and the judge."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.device import image_batches
from fairage.core.labels import GENDERS, MAX_AGE, RACES
from fairage.core.settings import Settings
from fairage.models import trunk
from fairage.models.backbone import Backbone, ConvNext
from fairage.models.resnet import WIDTHS
from fairage.models.years import expected_years

Architecture = Literal["resnet", "convnext", "squeeze_excite", "plain"]
FEATURE_DIM = 192
POOLED_SIDE = 4


@dataclass(frozen=True, kw_only=True)
class ClassifierShape(Settings):
    architecture: Architecture
    size: int
    second: Architecture | None = None  # of a second network, which makes it an ensemble
    races: tuple[str, ...] = RACES


class Verdict(NamedTuple):
    race_logits: Tensor
    gender_logits: Tensor
    age_logits: Tensor  # a class per year, 0 to MAX_AGE
    features: Tensor

    @property
    def age_years(self) -> Tensor:
        return expected_years(self.age_logits)


class ResNetTrunk(Backbone):
    def forward(self, images: Tensor) -> Tensor:  # type: ignore[override]
        return super().forward(images)[-1]


def _plain_trunk() -> nn.Sequential:
    layers, inputs = nn.Sequential(), 3
    for width, stride in ((32, 2), (32, 1), (64, 2), (64, 1), (128, 2), (128, 1), (192, 2)):
        conv = nn.Conv2d(inputs, width, 3, stride, padding=1, bias=False)
        layers.extend([conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
        inputs = width
    return layers


class Classifier(nn.Module):
    def __init__(self, shape: ClassifierShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk: nn.Module
        match shape.architecture:
            case "resnet":
                self.trunk, width = ResNetTrunk(), WIDTHS[-1]
            case "convnext":
                self.trunk, width = ConvNext(), ConvNext.WIDTH
            case "squeeze_excite":
                body = trunk.body(widths=(24, 64, 128), depths=(1, 1, 1))
                self.trunk, width = nn.Sequential(trunk.stem(3, 24, stride=2), body), 128
            case "plain":
                self.trunk, width = _plain_trunk(), 192
        self.neck = nn.Sequential(
            nn.Dropout(0.2),
            nn.Linear(width * POOLED_SIDE**2, FEATURE_DIM, bias=False),
            nn.BatchNorm1d(FEATURE_DIM),
            nn.SiLU(),
        )
        self.race = nn.Linear(FEATURE_DIM, len(shape.races))
        self.gender = nn.Linear(FEATURE_DIM, len(GENDERS))
        self.age = nn.Linear(FEATURE_DIM, MAX_AGE + 1)
        self.second: Classifier | None = None
        if shape.second:
            self.second = Classifier(replace(shape, architecture=shape.second, second=None))

    def each(self, images: Tensor) -> list[Verdict]:
        """A verdict per network."""
        x = self.trunk(images.contiguous(memory_format=torch.channels_last))
        features = self.neck(F.adaptive_avg_pool2d(x, POOLED_SIDE).flatten(1)).float()
        with torch.autocast(images.device.type, enabled=False):
            own = Verdict(self.race(features), self.gender(features), self.age(features), features)
        return [own, *self.second.each(images)] if self.second else [own]

    def forward(self, images: Tensor) -> Verdict:
        return _mean(self.each(images))

    def both_ways(self, images: Tensor) -> Verdict:
        """On the images and their mirror images, which is a little more often right."""
        return _mean([self(images), self(images.flip(3))])

    @torch.no_grad()
    def read(self, pixels: npt.NDArray[np.uint8], both_ways: bool = False) -> Verdict:
        """The verdict on any number of faces (n, size, size, 3), a batch at a time."""
        batches = map(self.both_ways if both_ways else self, image_batches(pixels))
        return Verdict(*map(torch.cat, zip(*batches, strict=True)))

    def labels(self, verdict: Verdict) -> pd.DataFrame:
        """The likeliest `race` and `gender`, and the expected `age`."""
        return pd.DataFrame(
            {
                "race": np.array(self.shape.races)[verdict.race_logits.argmax(1).cpu().numpy()],
                "gender": np.array(GENDERS)[verdict.gender_logits.argmax(1).cpu().numpy()],
                "age": verdict.age_years.cpu().double().numpy(),
            }
        )


def _mean(verdicts: list[Verdict]) -> Verdict:
    return Verdict(*(torch.stack(parts).mean(dim=0) for parts in zip(*verdicts, strict=True)))
