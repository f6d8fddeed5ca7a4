"""SAM's losses (section 3.2 of the paper), and more that are off unless given a weight."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import MAX_AGE
from fairage.core.settings import Settings
from fairage.models.guide import own_crop
from fairage.models.years import bell_over_years, expected_years
from fairage.train.likeness import Likeness, face_crop
from fairage.train.teachers import AGE, Opinion

TONE_PATCHES = 4  # a side
BROW_ROWS, BROW_COLUMNS = (0.02, 0.26), (0.43, 0.57)  # between the brows, in the models' own crop


@dataclass(frozen=True, kw_only=True)
class LossWeights(Settings):
    pixel: float
    pixel_crop: float
    perceptual: float
    perceptual_crop: float
    identity: float
    w_norm: float
    aging: float
    cycle: float
    aging_absolute: float = 0  # the squared gap alone lets a small gap be
    aging_classes: float = 0  # an expected age of 80 can be a mix of 60 and 100; a class cannot
    tone: float = 0  # holds the mean colour of large patches
    brow: float = 0  # holds the colour between the brows, where teachers reward a painted bindi
    realism: float = 0  # the critic's, which the recipe adds

    def __post_init__(self) -> None:
        self.require_not_negative(*(field.name for field in fields(self)))


class Seen(NamedTuple):
    """A batch of faces as the frozen networks see it."""

    images: Tensor
    features: list[Tensor]
    opinions: list[Opinion]

    @property
    def age_logits(self) -> Tensor:
        """(teachers, n, years)"""
        return torch.stack([o.logits for o in self.opinions if o.attribute == AGE])

    @property
    def ages(self) -> Tensor:
        """(teachers, n), in years."""
        return expected_years(self.age_logits)

    def first(self, count: int) -> "Seen":
        opinions = [o._replace(logits=o.logits[:count]) for o in self.opinions]
        return Seen(self.images[:count], [x[:count] for x in self.features], opinions)


def _between_brows(images: Tensor, frame: str) -> Tensor:
    images = own_crop(images, frame, images.shape[-1])
    top, bottom, left, right = (share * images.shape[-1] for share in (*BROW_ROWS, *BROW_COLUMNS))
    return images[..., int(top) : math.ceil(bottom), int(left) : math.ceil(right)]


def sam_losses(
    output: Seen,
    source: Seen,
    code_offsets: Tensor,
    target_years: Tensor,
    likeness: Likeness,
    weights: LossWeights,
    frame: str,
) -> dict[str, Tensor]:
    """The weighted terms of one pass. `code_offsets` is w - w_avg."""
    change = output.images - source.images
    distances = likeness.distances(output.features, source.features)
    gap = (target_years - source.ages.mean(dim=0)).abs() / MAX_AGE
    likeness_matters = 0.75 + 0.25 * torch.cos(math.pi * gap)  # people do change with age
    age_errors = (output.ages - target_years) / MAX_AGE
    surprises = -output.age_logits.log_softmax(dim=2)
    terms = {
        "pixel": change.square().mean(),
        "pixel_crop": face_crop(change).square().mean(),
        "perceptual": distances.perceptual,
        "perceptual_crop": distances.perceptual_crop,
        "identity": (likeness_matters * distances.identity).mean(),
        "w_norm": code_offsets.flatten(1).norm(dim=1).mean(),
        "aging": age_errors.square().mean(),
        "aging_absolute": age_errors.abs().mean(),
        "aging_classes": (bell_over_years(target_years) * surprises).sum(dim=2).mean(),
        "tone": F.adaptive_avg_pool2d(change, TONE_PATCHES).square().mean(),
        "brow": _between_brows(change, frame).var(dim=(2, 3), correction=0).mean(),
    }
    return {name: w * term for name, term in terms.items() if (w := getattr(weights, name))}
