"""DeepFace's attribute networks on tensors: its own preprocessing, but differentiable."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.deepface_models import deepface_model

MODEL_NAMES = {"race": "Race", "gender": "Gender", "age": "Age", "expression": "Emotion"}
# In the order of DeepFace's outputs. UTKFace's "other" is Hispanic, Latino and Middle Eastern.
LABEL_OF_OUTPUT = {
    "race": ("asian", "indian", "black", "white", "other", "other"),
    "gender": ("female", "male"),
    "expression": ("angry", "disgust", "fear", "happy", "sad", "surprise", "neutral"),
}
INPUT_SIDE, EXPRESSION_SIDE = 224, 48
_BGR_TO_GREY = (0.114, 0.587, 0.299)


class DeepFaceNetwork(nn.Module):
    def __init__(self, attribute: str, opt_out: str) -> None:
        super().__init__()
        self.attribute = attribute
        client = deepface_model(MODEL_NAMES[attribute], "facial_attribute", opt_out)
        self.network = client.model.requires_grad_(False)

    def forward(self, images: Tensor) -> Tensor:
        """Logits for square images in [-1, 1], as `DeepFace.analyze` gets them with no detector."""
        x = _resized((images.flip(1) + 1) / 2)
        if self.attribute == "expression":
            grey = (x * x.new_tensor(_BGR_TO_GREY)[:, None, None]).sum(dim=1, keepdim=True)
            x = F.interpolate(grey, EXPRESSION_SIDE, mode="bilinear")
        # The network ends in a softmax, whose zeros have no gradient. So take what goes into it.
        caught: list[Tensor] = []
        last = self.network.get_submodule(
            "fc_3" if self.attribute == "expression" else "predictions"
        )
        with last.register_forward_hook(lambda _layer, _inputs, output: caught.append(output)):
            self.network(x)
        return caught[0].flatten(1).float()


def _resized(images: Tensor) -> Tensor:
    """Without antialiasing. For some sizes DeepFace's rounding gives 223 and a black edge."""
    side = int(images.shape[-1] * (INPUT_SIDE / images.shape[-1]))
    with torch.autocast(images.device.type, enabled=False):
        resized = F.interpolate(images.float(), side, mode="bilinear")
    return F.pad(resized, (0, INPUT_SIDE - side) * 2)
