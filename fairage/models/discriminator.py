"""Tells photographs from generated faces, patch by patch."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.models.resnet import WIDTHS

_PIXEL_GAIN, FEATURE_GAIN = 2.0, 8.0  # bring both inputs to about unit variance


def patch_network(
    inputs: int, layers: tuple[tuple[int, int], ...], outputs: int = 1, last_kernel: int = 1
) -> nn.Sequential:
    network = nn.Sequential()
    for width, stride in layers:
        network.extend([nn.Conv2d(inputs, width, 2 + stride, stride, padding=1), nn.LeakyReLU(0.2)])
        inputs = width
    return network.append(nn.Conv2d(inputs, outputs, last_kernel, padding=last_kernel // 2))


class Discriminator(nn.Module):
    """One view of the pixels, for texture, and two of the backbone's features, for structure.

    Those make a projected discriminator (Sauer et al. 2021). They are nearly free, because
    the perceptual loss has computed the features already.
    """

    def __init__(self) -> None:
        super().__init__()
        self.on_pixels = patch_network(3, ((32, 2), (64, 2), (96, 2), (96, 1)))
        self.on_features = nn.ModuleList(patch_network(w, ((96, 1), (96, 2))) for w in WIDTHS[-2:])

    def forward(self, images: Tensor, features: list[Tensor]) -> list[Tensor]:
        """Logits of "real" per patch. `features` is `unit_features(images)`."""
        deep = zip(self.on_features, features[-2:], strict=True)
        return [
            self.on_pixels(images * _PIXEL_GAIN).float(),
            *(network(x.permute(0, 3, 1, 2) * FEATURE_GAIN).float() for network, x in deep),
        ]


def mistakes(logits: list[Tensor], real: bool) -> Tensor:
    """The non-saturating GAN loss of each view, on faces that are, or are to pass for, `real`."""
    return torch.stack([F.softplus(-x if real else x).mean() for x in logits])


def without_learning(critic: nn.Module, *inputs: object) -> list[Tensor]:
    """Its opinions, with a gradient that reaches the inputs and not its own weights."""
    frozen = {name: weight.detach() for name, weight in critic.named_parameters()}
    return torch.func.functional_call(critic, frozen, inputs)
