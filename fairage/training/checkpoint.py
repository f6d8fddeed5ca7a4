"""Everything a run needs to go on as if it had never stopped, in one file."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import nn
from torch.optim import Optimizer

from fairage.core.tensors import read_tensors, write_tensors

Curves = list[dict[str, float]]


def save_checkpoint(
    path: Path, model: nn.Module, optimisers: Sequence[Optimizer], step: int, curves: Curves
) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.state_dict().items()}
    for index, optimiser in enumerate(optimisers):
        for weight, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{weight}/{name}": value for name, value in state.items()}
    write_tensors(path, tensors, {"step": step, "curves": curves})


def load_checkpoint(
    path: Path, model: nn.Module, optimisers: Sequence[Optimizer]
) -> tuple[int, Curves]:
    """Restore in place. Returns the number of steps done, and their curves."""
    tensors, about = read_tensors(path)
    model.load_state_dict({name: tensors.pop(f"model/{name}") for name in model.state_dict()})
    weights = [[w for group in o.param_groups for w in group["params"]] for o in optimisers]
    for key, value in tensors.items():
        index, position, name = key.split("/")
        weight = weights[int(index)][int(position)]
        optimiser = optimisers[int(index)]
        if value.ndim:  # a moment, which takes its weight's device and memory layout
            value = torch.empty_like(weight).copy_(value)
        elif optimiser.defaults.get("capturable"):  # a step count
            value = value.to(weight.device)
        optimiser.state[weight][name] = value
    return about["step"], about["curves"]
