"""dlib's face-recognition ResNet in PyTorch, where it runs in batches and many times faster."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.errors import FairageError

CHIP_SIDE, FACE_SIDE = 150, 140  # UTKFace's padding of 0.2 becomes dlib's 0.25
EMBEDDING_DIM = 128
_STAGES = ((32, 3), (64, 4), (128, 3), (256, 3), (256, 1))  # width, units
_MEAN_RGB = (122.782, 117.001, 104.298)
_LAYER_NAME = re.compile(rb"\x01(?:\x05con_4|\x07affine_|\x04fc_2.{5})", re.DOTALL)


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, halves: bool) -> None:
        super().__init__()
        self.halves = halves
        self.first = nn.Conv2d(inputs, outputs, 3, stride=1 + halves, padding=1 - halves)
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        branch = self.second(self.first(x).relu_())
        if self.halves:  # dlib adds unequal maps as if the smaller were padded with zeros
            x = F.avg_pool2d(x, 2)
            missing = x.shape[-1] - branch.shape[-1]
            branch = F.pad(branch, (0, missing, 0, missing))
            x = F.pad(x, (0, 0, 0, 0, 0, branch.shape[1] - x.shape[1]))
        return (x + branch).relu_()


class DlibResNet(nn.Module):
    def __init__(self, weights_file: Path) -> None:
        super().__init__()
        self.stem, self.units = nn.Conv2d(3, 32, 7, stride=2), nn.Sequential()
        inputs = self.stem.out_channels
        for stage, (width, units) in enumerate(_STAGES):
            for position in range(units):
                self.units.append(Unit(inputs, width, halves=stage > 0 and position == 0))
                inputs = width
        self.output = nn.Linear(inputs, EMBEDDING_DIM, bias=False)
        try:
            self.requires_grad_(False)._load(_layer_parameters(weights_file.read_bytes()))
        except (StopIteration, ValueError, RuntimeError) as error:
            raise FairageError(f"{weights_file} is damaged. Delete it and run again.") from error

    def _load(self, layers: Iterator[Tensor]) -> None:
        for conv in (layer for layer in self.modules() if isinstance(layer, nn.Conv2d)):
            weight, bias = next(layers).split([conv.weight.numel(), conv.out_channels])
            scale, shift = next(layers).chunk(2)  # the affine layer after it, folded in
            weight = weight.view_as(conv.weight) * scale[:, None, None, None]
            conv.load_state_dict({"weight": weight, "bias": bias * scale + shift})
        self.output.weight.copy_(next(layers).view(-1, EMBEDDING_DIM).T)

    def forward(self, images: Tensor) -> Tensor:
        """Embeddings (n, 128) of faces in the models' crop, in [-1, 1] and of any size."""
        faces = F.interpolate(images, FACE_SIDE, mode="bicubic", antialias=True).clamp(-1, 1)
        chips = F.pad(faces, [(CHIP_SIDE - FACE_SIDE) // 2] * 4, mode="replicate")
        return self.of_chips((chips + 1) * 127.5)

    def of_chips(self, chips: Tensor) -> Tensor:
        """From dlib's own input: (n, 3, 150, 150), RGB from 0 to 255."""
        x = (chips - chips.new_tensor(_MEAN_RGB)[:, None, None]) / 256
        x = self.stem(x.contiguous(memory_format=torch.channels_last))
        return self.output(self.units(F.max_pool2d(x, 3, 2).relu_()).mean(dim=(2, 3)))


def _layer_parameters(content: bytes) -> Iterator[Tensor]:
    """dlib writes a layer's name, then a version and four sizes, then their float32 values.

    Each whole number is a byte that gives its length, and then that many bytes.
    """
    position = 0
    while name := _LAYER_NAME.search(content, position):
        position, numbers = name.end(), []
        for _ in range(5):
            end = position + 1 + content[position]
            numbers.append(int.from_bytes(content[position + 1 : end], "little"))
            position = end
        values = np.frombuffer(content, "<f4", int(np.prod(numbers[1:])), position)
        position += values.nbytes
        yield torch.tensor(values)
