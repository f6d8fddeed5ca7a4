"""SAM (Alaluf et al. 2021): w = E_age(x, age) + E_psp(x) + w_avg, and the output is G(w)."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.device import card_gigabytes
from fairage.core.tensors import read_about
from fairage.models.blender import Blend, fixed_blend, moved
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.guide import Guide
from fairage.models.weights import load_model

PIXELS_AT_ONCE, PIXELS_A_GPU_GIGABYTE = 32 * 64**2, 512**2


class Style(NamedTuple):
    """Rows of another code, to put in place of the aged face's. Late rows hold colour."""

    codes: Tensor  # (1 or n, rows, style_dim): from `Sam.invert` or `Generator.map`
    rows: Sequence[int]
    strength: float = 1.0

    def mixed_into(self, codes: Tensor) -> Tensor:
        shares = codes.new_zeros(codes.shape[-2], 1)
        shares[list(self.rows)] = self.strength
        return codes.lerp(self.codes.to(codes.dtype), shares)


class Inversion(NamedTuple):
    """What depends on the face alone, and so serves every target age."""

    images: Tensor
    codes: Tensor
    redrawn: Tensor | None  # G(codes), if detail is carried over
    reading: Tensor | None  # the guide's

    def repeated(self, times: int) -> "Inversion":
        return Inversion(*(x if x is None else torch.cat([x] * times) for x in self))  # type: ignore[arg-type]


class Aged(NamedTuple):
    images: Tensor  # at the input's size
    codes: Tensor
    drawn: Tensor  # G(codes), at the generator's size
    blend: Blend | None  # how the source was carried over, if it was

    def part(self, rows: slice) -> "Aged":
        blend = self.blend and Blend(*(maps[rows] for maps in self.blend))
        return Aged(self.images[rows], self.codes[rows], self.drawn[rows], blend)


class Sam(nn.Module):
    """The attribute names are the prefixes of the official checkpoint."""

    def __init__(
        self,
        encoder: Encoder,
        pretrained_encoder: Encoder,
        decoder: Generator,
        carry_detail: bool,
        guide: Guide | None = None,
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.pretrained_encoder = pretrained_encoder
        self.decoder = decoder
        self.carry_detail = carry_detail
        self.guide = guide

    @classmethod
    def load(cls, age_encoder: Path, inversion_encoder: Path, generator: Path) -> Self:
        """A guided encoder also needs teacher.safetensors, beside the generator."""
        encoder, about, guide = load_model(age_encoder, Encoder), read_about(age_encoder), None
        if encoder.shape.guide_width:
            guide = Guide(load_model(generator.with_stem("teacher"), Classifier), about["frame"])
        frozen = load_model(inversion_encoder, Encoder), load_model(generator, Generator)
        return cls(encoder, *frozen, about["carry_detail"], guide)

    @property
    def faces_at_once(self) -> int:
        """A CPU is fastest on what fits its cache, and a GPU on what keeps it busy."""
        device, pixels = self.decoder.latent_avg.device, PIXELS_AT_ONCE
        if device.type == "cuda":
            pixels = card_gigabytes(device) * PIXELS_A_GPU_GIGABYTE
        return max(pixels // self.decoder.shape.size**2, 1)

    def parts_fingerprint(self) -> str:
        """Tells one set of frozen parts from another, whichever files hold them."""
        marks = [self.decoder.latent_avg, next(self.pretrained_encoder.parameters())]
        marks += [self.guide.classifier.race.bias] if self.guide else []
        content = b"".join(mark.cpu().half().numpy().tobytes() for mark in marks)
        return hashlib.sha256(content).hexdigest()[:16]

    @torch.no_grad()
    def invert(self, images: Tensor) -> Inversion:
        codes = self.pretrained_encoder(images) + self.decoder.latent_avg
        redrawn = _pooled(self.decoder(codes), images) if self.carry_detail else None
        return Inversion(images, codes, redrawn, self.guide(images) if self.guide else None)

    def forward(
        self, face: Inversion, age_years: Tensor, style: Style | None = None
    ) -> tuple[Tensor, Tensor]:
        """The aged images, at the input's size, and their codes."""
        aged = self.draw(face, self.aged_codes(face, age_years, style), age_years)
        return aged.images, aged.codes

    def aged_codes(self, face: Inversion, age_years: Tensor, style: Style | None = None) -> Tensor:
        codes = face.codes + self.encoder(face.images, self._learnt(age_years), face.reading)
        return codes if style is None else style.mixed_into(codes)

    def draw(self, face: Inversion, codes: Tensor, age_years: Tensor) -> Aged:
        drawn = self.decoder(codes)
        aged = _pooled(drawn, face.images)
        if face.redrawn is None:
            return Aged(aged, codes, drawn, None)
        if self.encoder.blender is None:
            source, redrawn, blend = face.images, face.redrawn, fixed_blend(aged, face.redrawn)
        else:
            blend = self.encoder.blender(face.images, face.redrawn, aged, self._learnt(age_years))
            both = moved(torch.cat([face.images, face.redrawn], dim=1), blend.flow)
            source, redrawn = both.chunk(2, dim=1)
        images = aged.lerp(redrawn, blend.hold) + blend.detail * (source - redrawn)
        return Aged(images, codes, drawn, blend)

    def _learnt(self, age_years: Tensor) -> Tensor:
        """Asked for more than it was trained for, an encoder makes a face younger again."""
        return age_years.clamp(max=self.encoder.shape.oldest_target)


def _pooled(drawn: Tensor, like: Tensor) -> Tensor:
    return F.avg_pool2d(drawn, drawn.shape[-1] // like.shape[-1])
