"""How alike an output and its source look: SAM's perceptual and identity measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.models.backbone import Backbone, feature_distances, unit_features
from fairage.models.loss_networks import ArcFace, Lpips
from fairage.models.resnet import WIDTHS

FACE_ROWS, FACE_COLUMNS = (35 / 256, 223 / 256), (32 / 256, 220 / 256)  # SAM's crop


class Distances(NamedTuple):
    perceptual: Tensor
    perceptual_crop: Tensor
    identity: Tensor  # 1 - cosine, per face


class Likeness(Protocol):
    def features(self, images: Tensor) -> list[Tensor]:
        """Each has a row per face."""

    def distances(self, output: list[Tensor], source: list[Tensor]) -> Distances: ...

    @property
    def critic_widths(self) -> Sequence[int]: ...

    def critic_maps(self, features: list[Tensor]) -> list[Tensor]:
        """Two of the features, (n, width, side, side), for the critic of realism."""


def face_crop(maps: Tensor) -> Tensor:
    side = maps.shape[-1]
    top, bottom, left, right = (round(share * side) for share in (*FACE_ROWS, *FACE_COLUMNS))
    return maps[..., top:bottom, left:right]


@dataclass(frozen=True)
class ProxyLikeness:
    """By a general backbone. Its deepest features stand in for identity; it never saw a face."""

    backbone: Backbone

    def features(self, images: Tensor) -> list[Tensor]:
        return unit_features(self.backbone, images)

    def distances(self, output: list[Tensor], source: list[Tensor]) -> Distances:
        maps = feature_distances(output[:-1], source[:-1])
        return Distances(
            torch.stack([d.mean() for d in maps]).sum(),
            torch.stack([face_crop(d).mean() for d in maps]).sum(),
            1 - F.cosine_similarity(output[-1].flatten(1).float(), source[-1].flatten(1).float()),
        )

    @property
    def critic_widths(self) -> Sequence[int]:
        return WIDTHS[1:3]

    def critic_maps(self, features: list[Tensor]) -> list[Tensor]:
        return [x.permute(0, 3, 1, 2) for x in features[1:3]]


@dataclass(frozen=True)
class OfficialLikeness:
    lpips: Lpips
    arcface: ArcFace

    def features(self, images: Tensor) -> list[Tensor]:
        middle = face_crop(images)
        return [*self.lpips(images), *self.lpips(middle), self.arcface(middle)]

    def distances(self, output: list[Tensor], source: list[Tensor]) -> Distances:
        layers = len(Lpips.CONVS)
        return Distances(
            self.lpips.distance(output[:layers], source[:layers]),
            self.lpips.distance(output[layers:-1], source[layers:-1]),
            1 - (output[-1] * source[-1]).sum(dim=1),
        )

    @property
    def critic_widths(self) -> Sequence[int]:
        return [weight.shape[1] for weight in self.lpips.channel_weights][:2]

    def critic_maps(self, features: list[Tensor]) -> list[Tensor]:
        return features[:2]
