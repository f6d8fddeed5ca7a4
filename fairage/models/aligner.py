"""A small network that says whether it sees a face, and how far off the models' crop it is.

A box is a square in an image, as the matrix (2, 3) that takes the square's own coordinates
to the image's. Both run from -1 to 1.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.settings import Settings

# It looks at the middle of a box only. UTKFace shows nothing around its crops, so a network
# that saw their edges would learn to find the edge and not the face.
VIEW = 0.75


@dataclass(frozen=True, kw_only=True)
class AlignerShape(Settings):
    view_pixels: int = 32
    widths: tuple[int, ...] = (16, 32, 32, 48, 64)


def boxes_from(moves: Tensor) -> Tensor:
    """(n, 2, 3) from (n, 4): log zoom, turn in radians, shift right and shift down."""
    log_zoom, turn, right, down = moves.unbind(1)
    cos, sin = log_zoom.exp() * turn.cos(), log_zoom.exp() * turn.sin()
    return torch.stack([cos, -sin, right, sin, cos, down], dim=1).view(-1, 2, 3)


def within(outer: Tensor, inner: Tensor) -> Tensor:
    """The boxes `inner`, given inside the boxes `outer`, as boxes in the image."""
    return outer[:, :, :2] @ inner + F.pad(outer[:, :, 2:], (2, 0))


def inverted(boxes: Tensor) -> Tensor:
    linear = torch.linalg.inv(boxes[:, :, :2])
    return torch.cat([linear, -linear @ boxes[:, :, 2:]], dim=2)


class Aligner(nn.Module):
    def __init__(self, shape: AlignerShape) -> None:
        super().__init__()
        self.shape = shape
        self.layers, inputs = nn.Sequential(), 1
        for position, width in enumerate(shape.widths):
            conv = nn.Conv2d(inputs, width, 3, 2 - position % 2, padding=1, bias=False)
            self.layers.extend([conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
            inputs = width
        self.layers.extend([nn.Flatten(), nn.Linear(inputs * (shape.view_pixels // 8) ** 2, 96)])
        self.head = nn.Linear(96, 5)

    def views(self, images: Tensor, boxes: Tensor) -> Tensor:
        """Grey, and with brightness and contrast taken out, so that skin tone matters little."""
        side = 2 * self.shape.view_pixels
        middles = boxes * boxes.new_tensor([VIEW, VIEW, 1])
        grid = F.affine_grid(middles, [len(images), 1, side, side], align_corners=False)
        grey = images.mean(dim=1, keepdim=True)
        cut = F.grid_sample(grey, grid, padding_mode="reflection", align_corners=False)
        return F.instance_norm(F.avg_pool2d(cut, 2), eps=1e-4)

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        """The logit of "a face", and the crop as a box inside the box that was viewed."""
        features = self.layers(views).relu().float()
        with torch.autocast(views.device.type, enabled=False):
            output = self.head(features)
        return output[:, 0], boxes_from(0.2 * output[:, 1:])
