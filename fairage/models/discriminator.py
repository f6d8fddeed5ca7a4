"""Tells photographs from generated faces, patch by patch."""

from torch import Tensor, nn

from fairage.models.backbone import WIDTHS

FEATURE_LAYER = 2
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
    """One view of the pixels, for texture, and one of the backbone's features, for structure.

    The second is a projected discriminator (Sauer et al. 2021). It is nearly free, because
    the perceptual loss has computed those features already.
    """

    def __init__(self) -> None:
        super().__init__()
        self.on_pixels = patch_network(3, ((32, 2), (64, 2), (96, 2), (96, 1)))
        self.on_features = patch_network(WIDTHS[FEATURE_LAYER], ((96, 1), (96, 2)))

    def forward(self, images: Tensor, features: Tensor) -> list[Tensor]:
        """Logits of "real" per patch. `features` is `unit_features(images)[FEATURE_LAYER]`."""
        return [
            self.on_pixels(images * _PIXEL_GAIN).float(),
            self.on_features(features.permute(0, 3, 1, 2) * FEATURE_GAIN).float(),
        ]
