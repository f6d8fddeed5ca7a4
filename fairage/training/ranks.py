"""Training on several processes, which torch.distributed calls ranks, as if they were one.

Of n ranks, each takes every nth face of the batch that one process would have drawn, with the
same random numbers and the same batch statistics. So the model does not depend on n.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode


def rank_count() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_lead() -> bool:
    """Only the lead writes files."""
    return not dist.is_initialized() or dist.get_rank() == 0


class _Mean(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        total = values.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total)
        return total / rank_count()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return mean_over_ranks(gradient)


def mean_over_ranks(values: Tensor) -> Tensor:
    return values if rank_count() == 1 else _Mean.apply(values)


def whole_batch(own: Tensor) -> Tensor:
    """Every rank's rows, in the order of one process. No gradient passes."""
    if rank_count() == 1:
        return own.detach()
    parts = [torch.empty_like(own.contiguous()) for _ in range(rank_count())]
    dist.all_gather(parts, own.detach().contiguous())
    return torch.stack(parts, dim=1).flatten(0, 1)


def average_gradients(weights: Sequence[Tensor]) -> None:
    gradients = [weight.grad for weight in weights if weight.grad is not None]
    means = mean_over_ranks(torch.cat([gradient.flatten() for gradient in gradients]))
    for gradient, mean in zip(gradients, means.split([g.numel() for g in gradients]), strict=True):
        gradient.copy_(mean.view(gradient.shape))


class ShareOfBatch(TorchFunctionMode):
    """Within it, random numbers are drawn for the whole batch, and batch norm sees all of it.

    Faces lie along the first axis, but in `torch.rand` along the last that is longer than 1.
    """

    def __torch_function__(
        self, call: Callable[..., Any], _: Any, values: Any = (), options: Any = None
    ) -> Any:
        options = options or {}
        if call in (torch.rand, torch.randn):
            long_axes = [axis for axis, length in enumerate(values) if length > 1]
            return _own(call, values, long_axes[-1] if call is torch.rand else 0, **options)
        if call in (torch.rand_like, torch.randn_like, torch.randint_like):
            like, *rest = values
            return _own(lambda shape: call(like.new_empty(shape), *rest, **options), like.shape)
        if call is F.dropout:
            x, *rest = values
            return x * _own(lambda shape: call(x.new_ones(shape), *rest, **options), x.shape)
        if call is F.batch_norm and options["training"]:
            return _batch_norm(*values, **options)
        return call(*values, **options)


def _own(
    draw: Callable[..., Tensor], shape: Sequence[int], axis: int = 0, **options: Any
) -> Tensor:
    whole = [length * rank_count() if at == axis else length for at, length in enumerate(shape)]
    return (
        draw(whole, **options).unflatten(axis, (-1, rank_count())).select(axis + 1, dist.get_rank())
    )


def _batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    weight: Tensor,
    bias: Tensor,
    training: bool,
    momentum: float,
    eps: float,
) -> Tensor:
    """PyTorch's SyncBatchNorm runs only on a GPU."""
    rows = x.movedim(1, -1).float()
    axes, count = tuple(range(x.ndim - 1)), rows.numel() // len(weight) * rank_count()
    mean = mean_over_ranks(rows.mean(axes))
    variance = mean_over_ranks((rows - mean).square().mean(axes))
    running_mean.lerp_(mean.detach(), momentum)
    running_variance.lerp_(variance.detach() * count / (count - 1), momentum)
    return ((rows - mean) * (weight * (variance + eps).rsqrt()) + bias).movedim(-1, 1).to(x.dtype)
