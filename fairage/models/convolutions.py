"""Large 3 x 3 convolutions, in the ways that are fastest on a CPU without bfloat16.

Such a CPU works in float32 and is bound by its products. Winograd's F(4 x 4, 3 x 3), after Lavin
and Gray (2016), takes 36 of them for a tile where the direct way takes 144.
"""

import functools
import itertools
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.grad import conv2d_weight

from fairage.core.device import working_type

TILE, WINDOW = 4, 6
POINTS = (0, 1, -1, 0.5, -2)  # and infinity; these round less than the usual 2 and -2
# Below these sizes, PyTorch's own way is as fast.
LEAST_WIDTH, LEAST_PRODUCTS_A_TAP, LEAST_DOUBLED_VALUES = 128, 2**27, 2**22


def conv3x3(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.conv2d` with a padding of 1."""
    large = min(weight.shape[:2]) >= LEAST_WIDTH and x.numel() * len(weight) >= LEAST_PRODUCTS_A_TAP
    if not (large and _bound_by_products(x)):
        return F.conv2d(x, weight, bias, padding=1)
    y: Tensor = _Winograd.apply(x, weight)
    return y if bias is None else y + bias[:, None, None]


def doubling_conv3x3(x: Tensor, weight: Tensor) -> Tensor:
    """`F.conv_transpose2d` with a stride of 2, for a weight (out, in, 3, 3)."""
    slow = x.numel() >= LEAST_DOUBLED_VALUES and torch.backends.cpu.get_cpu_capability() == "AVX2"
    if not (slow and _bound_by_products(x)):
        return F.conv_transpose2d(x, weight.transpose(0, 1), stride=2)
    count, _, height, width = x.shape
    y = x.new_empty(count, 2 * height + 1, 2 * width + 1, len(weight)).permute(0, 3, 1, 2)
    for row, column in itertools.product((0, 1), repeat=2):  # each has taps of its own
        taps = weight[:, :, row::2, column::2].flip(2, 3)
        y[:, :, row::2, column::2] = F.conv2d(x, taps, padding=(1 - row, 1 - column))
    return y


def _bound_by_products(x: Tensor) -> bool:
    return x.is_cpu and working_type(x.device) == torch.float32


class Conv3x3(nn.Conv2d):
    def __init__(self, inputs: int, outputs: int, stride: int = 1, bias: bool = True) -> None:
        super().__init__(inputs, outputs, 3, stride, padding=1, bias=bias)

    def forward(self, x: Tensor) -> Tensor:
        return conv3x3(x, self.weight, self.bias) if self.stride == (1, 1) else super().forward(x)


class _Winograd(torch.autograd.Function):
    """Left to autograd, every transformed tile would be kept for the way back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x if ctx.needs_input_grad[1] else None, weight)
        return _by_tiles(x, weight)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor | None, Tensor | None]:
        (x, weight), (of_x, of_weight) = ctx.saved_tensors, ctx.needs_input_grad
        return (
            conv3x3(slope, weight.transpose(0, 1).flip(2, 3)) if of_x else None,
            conv2d_weight(x, weight.shape, slope, padding=1) if of_weight else None,
        )


@functools.cache
def _transforms() -> tuple[Tensor, ...]:
    """For flattened windows (36, 36), filters (36, 9) and products (16, 36)."""

    def evaluation(terms: int) -> Tensor:
        powers = torch.linalg.vander(torch.tensor(POINTS, dtype=torch.float64), N=terms)
        return torch.cat([powers, torch.eye(terms)[-1:]])

    sides = evaluation(WINDOW).inverse().T, evaluation(3), evaluation(TILE).T
    return tuple(torch.kron(side.contiguous(), side.contiguous()).float() for side in sides)


def _by_tiles(x: Tensor, weight: Tensor) -> Tensor:
    of_windows, of_filters, of_products = _transforms()
    count, inputs, height, width = x.shape
    filters = of_filters.expand(len(weight), -1, -1) @ weight.flatten(2).mT  # (out, 36, in)
    padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, 1, 1 + -width % TILE, 1, 1 + -height % TILE))
    windows = padded.unfold(1, WINDOW, TILE).unfold(2, WINDOW, TILE)  # (n, rows, columns, in, 6, 6)
    rows, columns = windows.shape[1:3]
    spread = of_windows @ windows.permute(4, 5, 0, 1, 2, 3).reshape(WINDOW**2, -1)
    products = spread.view(WINDOW**2, -1, inputs) @ filters.permute(1, 2, 0)  # (36, tiles, out)
    tiles = (of_products @ products.flatten(1)).view(TILE, TILE, count, rows, columns, -1)
    y = tiles.permute(2, 3, 0, 4, 1, 5).reshape(count, TILE * rows, TILE * columns, -1)
    return y[:, :height, :width].permute(0, 3, 1, 2)
