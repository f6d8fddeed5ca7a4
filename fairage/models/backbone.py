"""ImageNet networks. Frozen, the ResNet's features stand in for LPIPS and a face recogniser."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from fairage.core.errors import FairageError
from fairage.models import convnext
from fairage.models.resnet import ResNetStages
from fairage.models.weights import cast_once, frozen

HUB_REPOSITORY = "timm/resnet18.a1_in1k"
CONVNEXT_REPOSITORY = "timm/convnext_atto.d2_in1k"
WEIGHTS_FILE = "model.safetensors"
IMAGENET_MEAN, IMAGENET_SPREAD = (-0.030, -0.088, -0.188), (0.458, 0.448, 0.450)  # on [-1, 1]


def backbone_file(source: str, setting: str = "backbone", usual: str = HUB_REPOSITORY) -> Path:
    """`source` is a folder that holds the weights, or a Hugging Face repository."""
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    if (Path(source) / WEIGHTS_FILE).is_file():
        return Path(source) / WEIGHTS_FILE
    try:
        return Path(hf_hub_download(source, WEIGHTS_FILE))
    except (HfHubHTTPError, LocalEntryNotFoundError, ValueError) as error:
        raise FairageError(
            f"{WEIGHTS_FILE} of the backbone {source} is missing. Download it from "
            f"https://huggingface.co/{usual} and set `{setting}` to its folder."
        ) from error


def convnext_file(source: str) -> Path:
    return backbone_file(source, "convnext", CONVNEXT_REPOSITORY)


class ImageNetInput(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("spread", torch.tensor(IMAGENET_SPREAD).view(3, 1, 1))

    def normalised(self, images: Tensor) -> Tensor:
        return ((images - self.mean) / self.spread).contiguous(memory_format=torch.channels_last)


class Backbone(ImageNetInput):
    """ResNet-18's stem and first three stages."""

    def __init__(self) -> None:
        super().__init__()
        self.resnet = ResNetStages()

    def load_imagenet(self, source: str) -> None:
        weights = load_file(backbone_file(source))
        self.resnet.load_state_dict({key: weights[key] for key in self.resnet.state_dict()})

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.resnet(self.normalised(images))


class ConvNext(ImageNetInput):
    """ConvNeXt-Atto's stem and first three stages."""

    WIDTH = convnext.WIDTHS[-1]
    LEAST_SIDE = 96  # its stem takes 4 x 4 pixels at once, which is too coarse for a small face

    def __init__(self) -> None:
        super().__init__()
        self.convnext = convnext.convnext_stages()

    def load_imagenet(self, source: str) -> None:
        weights = load_file(convnext_file(source))
        own = self.convnext.state_dict()  # where these names have their first _, the file has a dot
        self.convnext.load_state_dict({key: weights[key.replace("_", ".", 1)] for key in own})

    def forward(self, images: Tensor) -> Tensor:
        larger = F.interpolate(images, max(images.shape[-1], self.LEAST_SIDE), mode="bilinear")
        return self.convnext(self.normalised(larger))


def frozen_backbone(source: str) -> Backbone:
    """For a training step, which runs it in mixed precision."""
    backbone = Backbone()
    backbone.load_imagenet(source)
    # Max pooling sends gradient to one pixel in four, which prints a grid on the faces.
    backbone.resnet.maxpool = nn.AvgPool2d(3, stride=2, padding=1)
    return cast_once(frozen(backbone))


def unit_features(backbone: Backbone, images: Tensor) -> list[Tensor]:
    """Maps (n, side, side, width) of vectors of length 1, as in LPIPS (Zhang et al. 2018)."""
    maps = [x.permute(0, 2, 3, 1) for x in backbone(images)]
    return [x * torch.rsqrt((x * x).sum(3, keepdim=True) + 1e-2).to(x.dtype) for x in maps]


def feature_distances(left: list[Tensor], right: list[Tensor]) -> list[Tensor]:
    """A map (n, side, side) of squared distances per layer."""
    gaps = [a - b for a, b in zip(left, right, strict=True)]
    return [(gap * gap).sum(3).float() for gap in gaps]
