"""DeepFace's attribute networks on tensors: its own preprocessing, but differentiable."""

from itertools import chain

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.deepface_models import deepface_model
from fairage.core.device import best_device, constant
from fairage.models.convolutions import conv3x3

MODEL_NAMES = {"race": "Race", "gender": "Gender", "age": "Age", "expression": "Emotion"}
# In the order of DeepFace's outputs. UTKFace's "other" is Hispanic, Latino and Middle Eastern.
LABEL_OF_OUTPUT = {
    "race": ("asian", "indian", "black", "white", "other", "other"),
    "gender": ("female", "male"),
    "expression": ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"),
}
INPUT_SIDE, EXPRESSION_SIDE = 224, 48
VGG_DEPTHS = (2, 2, 3, 3, 3)
_BGR_TO_GREY = (0.114, 0.587, 0.299)


class DeepFaceNetwork(nn.Module):
    def __init__(self, attribute: str, opt_out: str) -> None:
        super().__init__()
        self.attribute = attribute
        client = deepface_model(MODEL_NAMES[attribute], "facial_attribute", opt_out)
        self.network = client.model.to(best_device()).requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        """Logits for square images in [-1, 1], as `DeepFace.analyze` gets them with no detector."""
        if self.attribute != "expression":
            return self.head(self.trunk(images))
        x = _as_input(images)
        grey = (x * constant(_BGR_TO_GREY, x.device)[:, None, None]).sum(dim=1, keepdim=True)
        # The network ends in a softmax, whose zeros have no gradient. So take what goes into it.
        caught: list[Tensor] = []
        with self.network.fc_3.register_forward_hook(lambda *call: caught.append(call[-1])):
            self.network(F.interpolate(grey, EXPRESSION_SIDE, mode="bilinear"))
        return caught[0].flatten(1).float()

    def trunk(self, images: Tensor) -> Tensor:
        """VGG-Face's convolutions, on which race, gender and age are built."""
        x = _as_input(images).contiguous(memory_format=torch.channels_last)
        for block in self._blocks():
            for conv in block:
                x = conv3x3(x, conv.weight, conv.bias).relu_()
            x = F.max_pool2d(x, 2)
        return x.flatten(1)

    def head(self, x: Tensor) -> Tensor:
        """Its layers are stored as convolutions, which run much slower than the same products."""
        for layer in (self.network.backbone.fc6, self.network.backbone.fc7):
            x = F.linear(x, layer.weight.flatten(1), layer.bias).relu_()
        last = self.network.predictions
        return F.linear(x, last.weight.flatten(1), last.bias).float()

    def shares_trunk(self, other: "DeepFaceNetwork") -> bool:
        mine, theirs = (nn.ModuleList(chain(*n._blocks())).parameters() for n in (self, other))
        return all(map(torch.equal, mine, theirs))

    def _blocks(self) -> list[list[nn.Conv2d]]:
        return [
            [self.network.backbone.get_submodule(f"conv{block}_{n + 1}") for n in range(depth)]
            for block, depth in enumerate(VGG_DEPTHS, start=1)
        ]


def _as_input(images: Tensor) -> Tensor:
    """BGR from 0 to 1, without antialiasing. At some sizes, rounding leaves a black edge."""
    side = int(images.shape[-1] * (INPUT_SIDE / images.shape[-1]))
    with torch.autocast(images.device.type, enabled=False):
        resized = F.interpolate((images.float().flip(1) + 1) / 2, side, mode="bilinear")
    return F.pad(resized, (0, INPUT_SIDE - side) * 2)
