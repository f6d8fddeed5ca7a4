"""ConvNeXt-Atto's stem and first three stages (Liu et al. 2022), with timm's parameter names.

Importing timm takes longer than judging a few hundred faces does, so these are written out.
"""

from collections import OrderedDict

import torch
import torch.nn.functional as F
from torch import Tensor, nn

WIDTHS, DEPTHS = (40, 80, 160), (2, 2, 6)


class ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, eps=1e-6)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.permute(0, 2, 3, 1).float()).permute(0, 3, 1, 2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma = nn.Parameter(torch.full((width,), 1e-6))
        self.conv_dw = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = ChannelNorm(width)
        self.mlp = nn.ModuleDict(
            {"fc1": nn.Conv2d(width, 4 * width, 1), "fc2": nn.Conv2d(4 * width, width, 1)}
        )

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):  # in bfloat16, a CPU takes twice as long
            mixed = self.norm(self.conv_dw(x.float()))
        branch = self.mlp["fc2"](F.gelu(self.mlp["fc1"](mixed)))
        return torch.addcmul(x, branch, self.gamma[:, None, None])


def convnext_stages() -> nn.Sequential:
    """From images to features at 1/16 of their side."""
    layers = OrderedDict[str, nn.Module](
        stem_0=nn.Conv2d(3, WIDTHS[0], 4, stride=4), stem_1=ChannelNorm(WIDTHS[0])
    )
    for place, (width, depth) in enumerate(zip(WIDTHS, DEPTHS, strict=True)):
        downsample = nn.Sequential()
        if place:
            finer = WIDTHS[place - 1]
            downsample.extend([ChannelNorm(finer), nn.Conv2d(finer, width, 2, stride=2)])
        blocks = nn.Sequential(*(Block(width) for _ in range(depth)))
        layers[f"stages_{place}"] = nn.Sequential(OrderedDict(downsample=downsample, blocks=blocks))
    return nn.Sequential(layers)
