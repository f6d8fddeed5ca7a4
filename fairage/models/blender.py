"""Decides, place by place, how much of the source an aged face keeps."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.models.generator import AGE_KNOTS, age_basis

SEEN_SIDE, WIDTH = 32, 32
FARTHEST_MOVE = 0.12  # of half the side
DETAIL_FADE = 0.1  # a local change of this much, on the scale -1 to 1, keeps 1/e of the detail


class Blend(NamedTuple):
    """Maps over the face. They are smooth, so they can steer the blend at any resolution."""

    detail: Tensor  # (n, 1, side, side): the share kept of what the generator missed
    hold: Tensor  # the same shape: the share of the generator's change that is undone
    flow: Tensor  # (n, 2, side, side): where each pixel comes from, right and down, in half-sides


def moved(images: Tensor, flow: Tensor, mode: str = "bilinear") -> Tensor:
    with torch.autocast(images.device.type, enabled=False):  # bfloat16 cannot address a pixel
        still = torch.eye(2, 3, device=images.device).expand(len(images), -1, -1)
        grid = F.affine_grid(still, list(images.shape), align_corners=False)
        grid = grid + flow.permute(0, 2, 3, 1)
        return F.grid_sample(images.float(), grid, mode, "border", align_corners=False)


@torch.no_grad()
def unchanged(aged: Tensor, before: Tensor) -> Tensor:
    """1 where aging left the face alone, and less where it moved or repainted it.

    Detail that the generator missed belongs to the old shape; on the new one it is a ghost.
    """
    change = (aged - before).abs().mean(dim=1, keepdim=True)
    reach = aged.shape[-1] // 32
    nearby = F.avg_pool2d(change, 2 * reach + 1, stride=1, padding=reach, count_include_pad=False)
    return torch.exp(-nearby / DETAIL_FADE)


def fixed_blend(aged: Tensor, before: Tensor) -> Blend:
    nothing = torch.zeros_like(aged)
    return Blend(unchanged(aged, before), nothing[:, :1], nothing[:, :2])


class Blender(nn.Module):
    """Its maps are coarse, so it can choose between the two faces but cannot paint."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(9, WIDTH, 4, stride=2, padding=1)
        self.place = nn.Parameter(torch.zeros(WIDTH, SEEN_SIDE // 2, SEEN_SIDE // 2))
        self.from_age = nn.Linear(AGE_KNOTS, WIDTH)
        self.body = nn.ModuleList(nn.Conv2d(WIDTH, WIDTH, 3, padding=1) for _ in range(3))
        self.output = nn.Conv2d(WIDTH, 4, 3, padding=1)
        nn.init.zeros_(self.output.weight)
        self.output.bias = nn.Parameter(torch.tensor([0.25, -0.25, 0, 0]))

    def forward(self, source: Tensor, redrawn: Tensor, aged: Tensor, age_years: Tensor) -> Blend:
        seen = torch.cat([redrawn, 4 * (aged.detach() - redrawn), 4 * (source - redrawn)], dim=1)
        x = self.stem(F.adaptive_avg_pool2d(seen, SEEN_SIDE)) + 4 * self.place
        x = x + self.from_age(2 * age_basis(age_years))[:, :, None, None]
        for conv in self.body:
            x = x + conv(F.silu(x))
        maps = F.interpolate(self.output(F.silu(x)).float(), aged.shape[-1], mode="bilinear")
        detail, hold = (4 * maps[:, :2]).sigmoid().chunk(2, dim=1)
        return Blend(detail, hold, FARTHEST_MOVE * maps[:, 2:].tanh())
