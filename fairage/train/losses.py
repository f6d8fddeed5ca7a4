"""SAM's losses (section 3.2 of the paper), and the race loss."""

import math
from dataclasses import dataclass, fields
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import MAX_AGE
from fairage.core.settings import Settings
from fairage.models.backbone import feature_distances
from fairage.models.classifier import Verdict

FACE_ROWS, FACE_COLUMNS = (35 / 256, 223 / 256), (32 / 256, 220 / 256)  # SAM's crop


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

    def __post_init__(self) -> None:
        self.require_not_negative(*(field.name for field in fields(self)))


class Seen(NamedTuple):
    """A batch of faces as the frozen networks see it."""

    images: Tensor
    features: list[Tensor]  # the backbone's `unit_features`
    verdict: Verdict  # the teacher's


def sam_losses(
    output: Seen, source: Seen, code_offsets: Tensor, target_years: Tensor, weights: LossWeights
) -> dict[str, Tensor]:
    """The weighted terms of one pass. `code_offsets` is w - w_avg."""
    squared_error = (output.images - source.images).square().mean(dim=1)
    distances = feature_distances(output.features[:-1], source.features[:-1])
    # A proxy for identity: the backbone's deepest features were not trained on faces.
    now, before = (x.features[-1].flatten(1).float() for x in (output, source))
    likeness = F.cosine_similarity(now, before)
    gap = (target_years - source.verdict.age_years).abs() / MAX_AGE
    likeness_matters = 0.75 + 0.25 * torch.cos(math.pi * gap)  # people do change with age
    age_error = (output.verdict.age_years - target_years) / MAX_AGE
    terms = {
        "pixel": squared_error.mean(),
        "pixel_crop": _face_crop(squared_error).mean(),
        "perceptual": torch.stack([d.mean() for d in distances]).sum(),
        "perceptual_crop": torch.stack([_face_crop(d).mean() for d in distances]).sum(),
        "identity": (likeness_matters * (1 - likeness)).mean(),
        "w_norm": code_offsets.flatten(1).norm(dim=1).mean(),
        "aging": age_error.square().mean(),
    }
    return {name: getattr(weights, name) * term for name, term in terms.items()}


def race_loss(output: Verdict, source: Verdict) -> Tensor:
    """How far the teacher's race verdict on the output is from its verdict on the source.

    It is least when the two agree, so unlike a loss against a label it gives no reward for
    making a face more typical of its group than it was.
    """
    log_output, log_source = (v.race_logits.log_softmax(dim=1) for v in (output, source))
    return F.kl_div(log_output, log_source.detach(), reduction="batchmean", log_target=True)


def _face_crop(maps: Tensor) -> Tensor:
    side = maps.shape[-1]
    top, bottom, left, right = (round(share * side) for share in (*FACE_ROWS, *FACE_COLUMNS))
    return maps[:, top:bottom, left:right]
