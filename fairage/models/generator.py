"""The StyleGAN2 generator. With `OFFICIAL` sizes its state is that of the FFHQ checkpoint."""

from dataclasses import dataclass, replace
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.labels import GENDERS, MAX_AGE, RACES
from fairage.core.settings import Settings
from fairage.models.layers import MappingLayer, StyledConv, ToRGB

AGE_KNOTS = 12


@dataclass(frozen=True, kw_only=True)
class GeneratorShape(Settings):
    channels: tuple[int, ...]  # at sides 4, 8, 16, ...; their count sets the output size
    style_dim: int
    mapping_layers: int
    conditional: bool  # whether the mapping network also reads race, gender and age
    races: tuple[str, ...] = RACES

    def __post_init__(self) -> None:
        self.require_positive("style_dim", "mapping_layers")

    @property
    def size(self) -> int:
        return 2 << len(self.channels)

    @property
    def rows(self) -> int:
        return 2 * len(self.channels)


OFFICIAL = GeneratorShape(
    channels=(512, 512, 512, 512, 512, 256, 128, 64, 32),
    style_dim=512,
    mapping_layers=8,
    conditional=False,
)


def age_basis(age_years: Tensor) -> Tensor:
    """(n, AGE_KNOTS) hat functions, spaced by the square root: children change fastest."""
    position = (age_years.clamp(0, MAX_AGE) / MAX_AGE).sqrt() * (AGE_KNOTS - 1)
    knots = torch.arange(AGE_KNOTS, device=age_years.device)
    return (1 - (position[:, None] - knots).abs()).clamp(min=0)


def condition(races: tuple[str, ...], race: Tensor, gender: Tensor, age_years: Tensor) -> Tensor:
    """The labels that a conditional model takes, from positions in `races` and GENDERS."""
    groups = [F.one_hot(race, len(races)), F.one_hot(gender, len(GENDERS))]
    return torch.cat([*groups, age_basis(age_years)], dim=1)


def condition_width(races: tuple[str, ...]) -> int:
    return len(races) + len(GENDERS) + AGE_KNOTS


class Generator(nn.Module):
    latent_avg: Tensor

    def __init__(self, shape: GeneratorShape) -> None:
        super().__init__()
        self.shape = shape
        dim, first = shape.style_dim, shape.channels[0]
        labels = condition_width(shape.races)
        self.style = nn.Sequential(
            nn.Identity(),  # the official layers are numbered from 1
            MappingLayer(dim + labels * shape.conditional, dim),
            *(MappingLayer(dim, dim) for _ in range(shape.mapping_layers - 1)),
        )
        self.input = nn.ParameterDict({"input": torch.randn(1, first, 4, 4)})
        self.conv1 = StyledConv(first, first, dim, upsample=False)
        self.to_rgb1 = ToRGB(first, dim, skip=False)
        self.convs, self.to_rgbs = nn.ModuleList(), nn.ModuleList()
        for inputs, outputs in pairwise(shape.channels):
            self.convs.append(StyledConv(inputs, outputs, dim, upsample=True))
            self.convs.append(StyledConv(outputs, outputs, dim, upsample=False))
            self.to_rgbs.append(ToRGB(outputs, dim, skip=True))
        self.noises = nn.Module()
        for layer in range(shape.rows - 1):
            side = 4 << (layer + 1) // 2
            self.noises.register_buffer(f"noise_{layer}", torch.randn(1, 1, side, side))
        self.register_buffer("latent_avg", torch.zeros(shape.rows, dim))

    def for_races(self, races: tuple[str, ...]) -> "Generator":
        same = races == self.shape.races
        return self if same else self.with_new_mapping(replace(self.shape, races=races))

    def with_new_mapping(self, shape: GeneratorShape) -> "Generator":
        """The same synthesis network, behind a mapping network that starts afresh."""
        other = Generator(shape)
        kept = {key: t for key, t in self.state_dict().items() if not key.startswith("style.")}
        other.load_state_dict(other.state_dict() | kept)
        return other.to(self.latent_avg.device).eval().requires_grad_(False)

    def map(self, z: Tensor, labels: Tensor | None = None) -> Tensor:
        """Codes (n, rows, style_dim) from noise (n, style_dim) and, if conditional, `condition`."""
        z = z * torch.rsqrt(z.square().mean(dim=1, keepdim=True) + 1e-8)
        if labels is not None:
            # Scaled so that the few labels weigh about as much as the many noise inputs.
            z = torch.cat([z, labels * (self.shape.style_dim / 3) ** 0.5], dim=1)
        code = self.style(z)
        return code[:, None].expand(-1, self.shape.rows, -1)

    def forward(self, codes: Tensor) -> Tensor:
        """Images (n, 3, size, size), about [-1, 1]. Noise is fresh in training, else stored."""
        noises = list(self.noises.buffers())
        if self.training:
            noises = [torch.randn_like(noise.expand(len(codes), -1, -1, -1)) for noise in noises]
        rows = codes.unbind(1)
        x = self.input["input"].expand(len(codes), -1, -1, -1)
        x = self.conv1(x.contiguous(memory_format=torch.channels_last), rows[0], noises[0])
        image = self.to_rgb1(x, rows[1])
        for level, to_rgb in enumerate(self.to_rgbs):
            for layer in (2 * level, 2 * level + 1):
                x = self.convs[layer](x, rows[layer + 1], noises[layer + 1])
            image = to_rgb(x, rows[2 * level + 3], image)
        return image
