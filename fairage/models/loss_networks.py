"""The networks behind SAM's own losses: ArcFace, DEX and LPIPS, with their files' key names."""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.device import constant
from fairage.core.labels import MAX_AGE
from fairage.models import trunk
from fairage.models.backbone import IMAGENET_MEAN, IMAGENET_SPREAD
from fairage.models.convolutions import Conv3x3


class ArcFace(nn.Module):
    """IR-SE50 (Deng et al. 2019), from the middle of an FFHQ-aligned face to a unit vector."""

    SIDE = 112

    def __init__(self, widths: Sequence[int], depths: Sequence[int], dim: int) -> None:
        super().__init__()
        self.input_layer = trunk.stem(3, widths[0], stride=1)
        self.body = trunk.body(widths, depths)
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(widths[-1]),
            nn.Identity(),  # dropout, in its own training
            nn.Flatten(),
            nn.Linear(widths[-1] * (self.SIDE >> len(widths)) ** 2, dim),
            nn.BatchNorm1d(dim),
        )

    def forward(self, middles: Tensor) -> Tensor:
        x = self.input_layer(F.adaptive_avg_pool2d(middles, self.SIDE))
        return F.normalize(self.output_layer(self.body(x)).float())


class Dex(nn.Module):
    """VGG-16, from a whole image to a logit per year of age (Rothe et al. 2015)."""

    SIDE = 224
    DEPTHS = (2, 2, 3, 3, 3)

    def __init__(self, widths: Sequence[int], hidden: int) -> None:
        super().__init__()
        inputs = 3
        for group, (width, depth) in enumerate(zip(widths, self.DEPTHS, strict=True), start=1):
            for layer in range(1, depth + 1):
                self.add_module(f"conv{group}_{layer}", Conv3x3(inputs, width))
                inputs = width
        self.fc6 = nn.Linear(inputs * (self.SIDE >> len(widths)) ** 2, hidden)
        self.fc7 = nn.Linear(hidden, hidden)
        self.fc8_101 = nn.Linear(hidden, MAX_AGE + 1)

    def forward(self, images: Tensor) -> Tensor:
        x = F.interpolate(images, self.SIDE, mode="bilinear")
        for group, depth in enumerate(self.DEPTHS, start=1):
            for layer in range(1, depth + 1):
                x = self.get_submodule(f"conv{group}_{layer}")(x).relu()
            x = F.max_pool2d(x, 2)
        return self.fc8_101(self.fc7(self.fc6(x.flatten(1)).relu()).relu()).float()


class Lpips(nn.Module):
    """Version 0.1 on AlexNet (Zhang et al. 2018)."""

    CONVS = ((0, 11, 4, 2), (3, 5, 1, 2), (6, 3, 1, 1), (8, 3, 1, 1), (10, 3, 1, 1))
    POOLED_BEFORE = (1, 2)

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.features, self.channel_weights = nn.ModuleDict(), nn.ParameterList()
        for (key, *geometry), inputs, width in zip(self.CONVS, (3, *widths), widths, strict=False):
            self.features[str(key)] = nn.Conv2d(inputs, width, *geometry)  # type: ignore[arg-type]
            self.channel_weights.append(torch.ones(1, width, 1, 1))

    @staticmethod
    def own_keys(linear_state: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """From the keys of LPIPS's alex.pth, `lin0.model.1.weight` and so on."""
        return {f"channel_weights.{k.split('.')[0][3:]}": v for k, v in linear_state.items()}

    def forward(self, images: Tensor) -> list[Tensor]:
        mean, spread = (
            constant(v, images.device)[:, None, None] for v in (IMAGENET_MEAN, IMAGENET_SPREAD)
        )
        x, maps = (images - mean) / spread, []
        for position, conv in enumerate(self.features.values()):
            x = conv(F.max_pool2d(x, 3, 2) if position in self.POOLED_BEFORE else x).relu()
            maps.append(F.normalize(x.float(), eps=1e-10))
        return maps

    def distance(self, left: list[Tensor], right: list[Tensor]) -> Tensor:
        layers = zip(left, right, self.channel_weights, strict=True)
        return torch.stack([((a - b) ** 2 * w).sum(dim=1).mean() for a, b, w in layers]).sum()
