"""The discriminator that a generator trains against, and the losses of both sides."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.models.backbone import Backbone, unit_features
from fairage.models.discriminator import Discriminator, mistakes, without_learning
from fairage.models.weights import channels_last

MAX_SHIFT_PIXELS = 2


class View(NamedTuple):
    images: Tensor
    features: list[Tensor]


class Adversary(nn.Module):
    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone
        self.discriminator = channels_last(Discriminator())

    def views(self, *batches: Tensor) -> list[View]:
        """All under one random shift, so that the strides of the networks leave no grid."""
        side, device = batches[0].shape[-1], batches[0].device
        starts = torch.randint(2 * MAX_SHIFT_PIXELS + 1, (2, 1), device=device)
        rows, columns = starts + torch.arange(side, device=device)
        padded = (F.pad(images, (MAX_SHIFT_PIXELS,) * 4) for images in batches)
        shifted = (x.index_select(2, rows).index_select(3, columns) for x in padded)
        return [View(images, unit_features(self.backbone, images)) for images in shifted]

    def losses(self, real: View, drawn: View) -> tuple[Tensor, Tensor]:
        """The generator's loss and the discriminator's. Each reaches only its own side."""
        doubted = self.discriminator(*real)
        believed = self.discriminator(drawn.images.detach(), [x.detach() for x in drawn.features])
        errors = mistakes(doubted, real=True) + mistakes(believed, real=False)
        opinions = without_learning(self.discriminator, *drawn)
        return mistakes(opinions, real=True).mean(), errors.mean()
