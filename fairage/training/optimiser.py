"""Muon for the weight matrices, Adam for the rest.

Muon (Jordan et al. 2024) replaces a matrix's momentum by the nearest orthogonal matrix.
PyTorch's own takes no convolution weights and knows no equalised learning rate.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from fairage.core.device import best_device, mixed_precision

ADAM_UPDATE_RMS = 0.2  # Muon's steps are scaled to Adam's usual size, so one rate serves both
SMALLEST_MATRIX_SIDE = 24
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


def optimisers(module: nn.Module, rate: float, momentum: float = 0.9) -> list[Optimizer]:
    """For the trainable weights. `rate` is the step on weights as their layer applies them."""
    matrices: dict[float, list[nn.Parameter]] = defaultdict(list)
    others: dict[float, list[nn.Parameter]] = defaultdict(list)
    for layer in module.modules():
        for name, weight in layer.named_parameters(recurse=False):
            if weight.requires_grad:
                scale = getattr(layer, "scale" if name == "weight" else "lr_multiplier", 1.0)
                wide = name == "weight" and min(_matrix_shape(weight)) >= SMALLEST_MATRIX_SIDE
                (matrices if wide else others)[rate / scale].append(weight)

    def groups(by_rate: dict[float, list[nn.Parameter]]) -> list[dict[str, Any]]:
        # A rate is a tensor, which the loop changes in place: a CUDA graph would freeze a number.
        return [
            {"params": w, "lr": torch.tensor(lr, device=w[0].device)} for lr, w in by_rate.items()
        ]

    on_gpu = best_device().type == "cuda"
    adam = Adam(groups(others), betas=(momentum, 0.99), fused=True, capturable=on_gpu)
    defaults = {"momentum": momentum, "capturable": on_gpu}
    return [adam, Muon(groups(matrices), defaults)] if matrices else [adam]


class Muon(Optimizer):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._step_together(weights, group["lr"], group["momentum"])

    def _step_together(self, weights: list[Any], rate: Tensor, momentum: float) -> None:
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["average"] = torch.zeros_like(weight)
        averages, gradients = [self.state[w]["average"] for w in weights], [w.grad for w in weights]
        torch._foreach_lerp_(averages, gradients, 1 - momentum)
        ahead = torch.stack(torch._foreach_lerp(gradients, averages, momentum))  # Nesterov
        with mixed_precision(ahead.device):
            updates = orthogonalised(ahead.reshape(len(weights), _matrix_shape(weights[0])[0], -1))
        size = rate * (ADAM_UPDATE_RMS * max(updates.shape[1:]) ** 0.5)
        torch._foreach_sub_(weights, (size * updates.float()).reshape(ahead.shape).unbind())


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring every singular value of (n, rows, columns) near 1, keeping the singular vectors."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        plain = x.squeeze(0)  # a CPU would copy a transposed batch of one
        gram = (plain @ plain.mT).view(len(x), x.shape[1], -1)
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _matrix_shape(weight: Tensor) -> tuple[int, int]:
    rows = weight.shape[1 if weight.ndim == 5 else 0]  # modulated weights have a leading 1
    return rows, weight.numel() // rows
