"""SAM's optimiser: RAdam, on centred gradients, inside Lookahead (Wright 2019)."""

from collections.abc import Iterable

import torch
from torch import nn
from torch.optim import RAdam

LOOK_AHEAD_STEPS, SLOW_STEP = 6, 0.5


class Ranger(RAdam):
    def __init__(self, weights: Iterable[nn.Parameter], rate: float) -> None:
        super().__init__(weights, rate, betas=(0.95, 0.999), eps=1e-5)

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        weights = [w for group in self.param_groups for w in group["params"] if w.grad is not None]
        for weight in weights:
            if weight.ndim > 1:
                weight.grad -= weight.grad.mean(dim=tuple(range(1, weight.ndim)), keepdim=True)
        starts = {weight: weight.clone() for weight in weights if not self.state[weight]}
        super().step()
        for weight in weights:
            state = self.state[weight]
            slow = state.setdefault("slow", starts.get(weight))
            if state["step"] % LOOK_AHEAD_STEPS == 0:
                weight.copy_(slow.lerp_(weight, SLOW_STEP))
