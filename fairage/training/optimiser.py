"""Muon for the weight matrices, Adam for the rest.

Muon (Jordan et al. 2024) replaces a matrix's momentum by the nearest orthogonal matrix.
PyTorch's own takes no convolution weights and knows no equalised learning rate.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from fairage.core.device import mixed_precision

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
                wide = name == "weight" and min(_matrix(weight).shape) >= SMALLEST_MATRIX_SIDE
                (matrices if wide else others)[rate / scale].append(weight)

    def groups(by_rate: dict[float, list[nn.Parameter]]) -> list[dict[str, Any]]:
        return [{"params": weights, "lr": lr} for lr, weights in by_rate.items()]

    adam = Adam(groups(others), betas=(momentum, 0.99), foreach=True)
    return [adam, Muon(groups(matrices), {"momentum": momentum})] if matrices else [adam]


class Muon(Optimizer):
    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                if not self.state[weight]:
                    self.state[weight]["average"] = torch.zeros_like(weight)
                average = self.state[weight]["average"].lerp_(weight.grad, 1 - group["momentum"])
                ahead = _matrix(weight.grad.lerp(average, group["momentum"]))  # Nesterov
                with mixed_precision(weight.device):
                    update = orthogonalised(ahead)
                size = group["lr"] * ADAM_UPDATE_RMS * max(update.shape) ** 0.5
                weight.add_(update.reshape(weight.shape), alpha=-size)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1, keeping the singular vectors."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _matrix(weight: Tensor) -> Tensor:
    rows = weight.shape[1 if weight.ndim == 5 else 0]  # modulated weights have a leading 1
    return weight.reshape(rows, -1)
