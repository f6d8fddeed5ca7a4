"""Random changes to a batch of images, each its own. All are differentiable."""

import torch
import torch.nn.functional as F
from torch import Tensor

HIDDEN_REACH = 3 / 16  # of the side, from the middle of the patch


def mirrored(images: Tensor) -> Tensor:
    """About half of them."""
    mirror = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
    return torch.where(mirror, images.flip(3), images)


def jittered(images: Tensor, reach: float) -> Tensor:
    """Shift, turn and zoom each image by up to about `reach` of its side."""
    zoom, turn, right, down = (torch.rand(4, len(images), device=images.device) * 4 - 2) * reach
    affine = torch.stack([1 + zoom, -turn, right, turn, 1 + zoom, down], dim=1).view(-1, 2, 3)
    with torch.autocast(images.device.type, enabled=False):  # bfloat16 cannot address a pixel
        grid = F.affine_grid(affine, list(images.shape), align_corners=False)
        moved = F.grid_sample(images.float(), grid, padding_mode="border", align_corners=False)
    return moved.contiguous(memory_format=torch.channels_last)


def softened(images: Tensor, shares: Tensor) -> Tensor:
    """A share (n, 1, 1, 1) of the way to half their resolution."""
    soft = F.interpolate(F.avg_pool2d(images, 2), images.shape[-1], mode="bilinear")
    return images.lerp(soft, shares)


def patched(images: Tensor) -> Tensor:
    """Hide a square of about half of them."""
    down, across, chance = torch.rand(3, len(images), 1, 1, 1, device=images.device)
    places = torch.linspace(0, 1, images.shape[-1], device=images.device)
    patch = torch.maximum((places[:, None] - down).abs(), (places - across).abs()) < HIDDEN_REACH
    return images.masked_fill(patch & (chance < 0.5), 0)
