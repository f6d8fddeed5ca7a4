"""SAM (Alaluf et al. 2021): w = E_age(x, age) + E_psp(x) + w_avg, and the output is G(w)."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.tensors import read_tensors
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model

DETAIL_FADE = 0.1  # a local change of this much, on the scale -1 to 1, keeps 1/e of the detail


class Style(NamedTuple):
    """Rows of another code, to put in place of the aged face's. Late rows hold colour."""

    codes: (
        Tensor  # (1 or n, rows, style_dim): a reference's `Inversion.codes`, or `Generator.map`'s
    )
    rows: Sequence[int]
    strength: float = 1.0

    def mixed_into(self, codes: Tensor) -> Tensor:
        shares = codes.new_zeros(codes.shape[1], 1)
        shares[list(self.rows)] = self.strength
        return codes.lerp(self.codes.to(codes.dtype), shares)


class Inversion(NamedTuple):
    """What depends on the face alone, and so serves every target age."""

    images: Tensor
    codes: Tensor
    redrawn: Tensor | None  # G(codes), if detail is carried over


class Sam(nn.Module):
    """The attribute names are the prefixes of the official checkpoint."""

    def __init__(
        self, encoder: Encoder, pretrained_encoder: Encoder, decoder: Generator, carry_detail: bool
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.pretrained_encoder = pretrained_encoder
        self.decoder = decoder
        self.carry_detail = carry_detail

    @classmethod
    def load(cls, age_encoder: Path, inversion_encoder: Path, generator: Path) -> Self:
        return cls(
            load_model(age_encoder, Encoder),
            load_model(inversion_encoder, Encoder),
            load_model(generator, Generator),
            carry_detail=read_tensors(age_encoder)[1]["carry_detail"],
        )

    @torch.no_grad()
    def invert(self, images: Tensor) -> Inversion:
        codes = self.pretrained_encoder(images) + self.decoder.latent_avg
        return Inversion(images, codes, self._drawn(codes, images) if self.carry_detail else None)

    def forward(
        self, face: Inversion, age_years: Tensor, style: Style | None = None
    ) -> tuple[Tensor, Tensor]:
        """The aged images, at the input's size, and their codes."""
        codes = face.codes + self.encoder(face.images, age_years)
        if style is not None:
            codes = style.mixed_into(codes)
        aged = self._drawn(codes, face.images)
        if face.redrawn is not None:
            aged = aged + (face.images - face.redrawn) * _unchanged(aged, face.redrawn)
        return aged, codes

    def _drawn(self, codes: Tensor, like: Tensor) -> Tensor:
        return F.avg_pool2d(self.decoder(codes), self.decoder.shape.size // like.shape[-1])


@torch.no_grad()
def _unchanged(aged: Tensor, redrawn: Tensor) -> Tensor:
    """1 where aging left the face alone, and less where it moved or repainted it.

    Detail that the generator missed belongs to the old shape; on the new one it is a ghost.
    """
    change = (aged - redrawn).abs().mean(dim=1, keepdim=True)
    reach = aged.shape[-1] // 32
    nearby = F.avg_pool2d(change, 2 * reach + 1, stride=1, padding=reach, count_include_pad=False)
    return torch.exp(-nearby / DETAIL_FADE)
