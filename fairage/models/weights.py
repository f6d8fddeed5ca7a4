"""Model files: float16 safetensors that describe their own shape and training data."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, fields, is_dataclass
from pathlib import Path
from typing import Any, get_type_hints

import torch
from torch import Tensor, nn

from fairage.core.device import best_device, working_type
from fairage.core.errors import FairageError
from fairage.core.tensors import read_tensors, write_tensors

LEAST_PACKED = 20_000  # values; smaller layers save little, and suffer more
_STEP = ".step"


def save_model(path: Path, model: nn.Module, exact: bool = False, **about: Any) -> None:
    """`model.shape` must be the dataclass that its constructor takes. `exact` keeps float32."""
    state = {name: t if exact else _halved(t) for name, t in model.state_dict().items()}
    shape: Any = model.shape
    write_tensors(path, state, {"kind": type(model).__name__, "shape": asdict(shape), **about})


def in_eight_bits(state: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """For shipping: each large weight as whole numbers, with a step per output."""
    packed = dict(state)
    for name, weight in state.items():
        if weight.ndim > 1 and weight.numel() >= LEAST_PACKED and weight.is_floating_point():
            largest = weight.float().abs().amax(tuple(range(1, weight.ndim)), keepdim=True)
            packed[name + _STEP] = largest.clamp(min=1e-12) / 127
            packed[name] = (weight / packed[name + _STEP]).round().to(torch.int8)
    return packed


def load_model[Model: nn.Module](path: Path, kind: type[Model]) -> Model:
    """The model, frozen, in evaluation mode and on the device."""
    state, about = read_tensors(path)
    if about.get("kind") != kind.__name__:
        raise FairageError(f"{path} holds a {about.get('kind')}, not a {kind.__name__}.")
    build: Callable[[Any], Model] = kind
    model = build(_rebuilt(get_type_hints(kind.__init__)["shape"], about["shape"]))
    for name in [name for name in state if name + _STEP in state]:
        state[name] = state[name] * state.pop(name + _STEP)
    model.load_state_dict(state)
    return frozen(model)


def frozen[Model: nn.Module](model: Model) -> Model:
    return channels_last(model).to(best_device()).eval().requires_grad_(False)


def cast_once[Model: nn.Module](model: Model) -> Model:
    """Round a frozen model's convolutions as `mixed_precision` would, but not at every call.

    Its answers under `mixed_precision` stay the same, and it can run nowhere else. So it
    must have no convolution that leaves autocast, as ConvNeXt has.
    """
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.to(working_type(best_device()))
    return model


def channels_last[Model: nn.Module](model: Model) -> Model:
    """Lay the convolutions out as the images are, which saves a reordering at each call."""
    for layer in model.modules():
        if isinstance(layer, nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)
    return model


def _halved(tensor: Tensor) -> Tensor:
    fits = tensor.is_floating_point() and tensor.abs().max() < torch.finfo(torch.float16).max
    return tensor.half() if fits else tensor


def _rebuilt(kind: Any, stored: Any) -> Any:
    if is_dataclass(kind) and isinstance(kind, type):
        present = [field for field in fields(kind) if field.name in stored]  # old files lack some
        return kind(**{field.name: _rebuilt(field.type, stored[field.name]) for field in present})
    return tuple(stored) if isinstance(stored, list) else stored
