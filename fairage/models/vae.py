"""A small convolutional network, and the variational autoencoder that is built on it."""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from fairage.core.labels import RACES
from fairage.core.settings import Settings
from fairage.models.generator import condition, condition_width

WIDTHS = (32, 64, 128, 128)
LOG_VARIANCE_BOUNDS = (-12.0, 6.0)  # far beyond either, its exponential is 0 or not finite


def _coarse_side(size: int) -> int:
    return size >> len(WIDTHS)


def small_cnn(size: int, outputs: int) -> nn.Sequential:
    """Four convolutions, each of which halves the side, and a linear layer."""
    network = nn.Sequential()
    for inputs, width in pairwise((3, *WIDTHS)):
        conv = nn.Conv2d(inputs, width, 3, stride=2, padding=1, bias=False)
        network.extend([conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True)])
    features = WIDTHS[-1] * _coarse_side(size) ** 2
    return network.extend([nn.Flatten(), nn.Linear(features, outputs)])


def small_decoder(inputs: int, size: int) -> nn.Sequential:
    coarse = (WIDTHS[-1], _coarse_side(size), _coarse_side(size))
    network = nn.Sequential(nn.Linear(inputs, torch.Size(coarse).numel()), nn.Unflatten(1, coarse))
    for width, narrower in pairwise((*WIDTHS[::-1], 3)):
        doubling = nn.ConvTranspose2d(width, narrower, 4, stride=2, padding=1)
        network.extend([nn.BatchNorm2d(width), nn.ReLU(inplace=True), doubling])
    return network


def sampled_latents(mean: Tensor, log_variance: Tensor) -> tuple[Tensor, Tensor]:
    """A draw per row, and the rows' mean KL divergence from the unit Gaussian."""
    mean, log_variance = mean.float(), log_variance.float().clamp(*LOG_VARIANCE_BOUNDS)
    divergence = 0.5 * (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=1).mean()
    return mean + (log_variance / 2).exp() * torch.randn_like(mean), divergence


@dataclass(frozen=True, kw_only=True)
class VaeShape(Settings):
    size: int
    latents: int = 100
    races: tuple[str, ...] = RACES


class ConditionalVae(nn.Module):
    """Sohn et al. 2015. Both halves are told the race, the gender and the age."""

    def __init__(self, shape: VaeShape) -> None:
        super().__init__()
        self.shape = shape
        labels = condition_width(shape.races)
        self.encoder = small_cnn(shape.size, 2 * shape.latents)
        self.from_labels = nn.Linear(labels, 2 * shape.latents)
        self.decoder = small_decoder(shape.latents + labels, shape.size)

    def encode(self, images: Tensor, *labels: Tensor) -> tuple[Tensor, Tensor]:
        """As `sampled_latents`. `labels` are race, gender and age, as in a `Batch`."""
        told = self.from_labels(condition(self.shape.races, *labels))
        return sampled_latents(*(self.encoder(images) + told).chunk(2, dim=1))

    def forward(self, latents: Tensor, *labels: Tensor) -> Tensor:
        # Scaled so that the few labels weigh about as much as the many latents.
        told = condition(self.shape.races, *labels) * (self.shape.latents / 3) ** 0.5
        return self.decoder(torch.cat([latents, told], dim=1)).float()
