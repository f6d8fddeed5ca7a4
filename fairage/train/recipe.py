"""Train one arm: the age encoder learns, and everything else is frozen."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import RACES, WHITE
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.backbone import Backbone, unit_features
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.sam import Sam
from fairage.models.weights import channels_last
from fairage.train.losses import LossWeights, Seen, race_loss, sam_losses
from fairage.training.batches import Sampler, as_batch, jittered
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, Schedule, train

KEEP_AGE_SHARE = 1 / 3
TEACHER_JITTER, TEACHER_GRAIN = 0.03, 0.04
VALIDATION_AGES = (5, 25, 45, 65, 80)


@dataclass(frozen=True, kw_only=True)
class ArmSettings(Settings):
    """What tells one arm from another."""

    data: Literal["real", "balanced"]
    race_weight: float
    carry_detail: bool  # add back what the generator could not redraw of the source

    def __post_init__(self) -> None:
        self.require_not_negative("race_weight")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    """What all arms share."""

    weights: LossWeights
    oldest_target: int
    validation_faces: int
    schedule: Schedule

    def __post_init__(self) -> None:
        self.require_positive("oldest_target", "validation_faces")


@dataclass(frozen=True)
class FrozenParts:
    generator: Generator
    encoder: Encoder
    teacher: Classifier
    selector: Classifier
    backbone: Backbone


def train_arm(
    faces: Faces, parts: FrozenParts, settings: TrainSettings, arm: ArmSettings, checkpoint: Path
) -> tuple[Sam, Curves]:
    recipe = SamRecipe(faces, parts, settings, arm)
    return recipe.sam, train(recipe, settings.schedule, checkpoint, "age encoder")


def new_age_encoder(inversion: Encoder) -> Encoder:
    """Starts from the inversion encoder's weights, blind to the age plane."""
    encoder = Encoder(replace(inversion.shape, reads_age=True))
    inherited = inversion.state_dict()
    stem = "input_layer.0.weight"
    inherited[stem] = F.pad(inherited[stem], (0, 0, 0, 0, 0, 1))
    encoder.load_state_dict(encoder.state_dict() | inherited)
    # Batch statistics stay fixed: the two passes of a step see real and generated faces apart.
    return channels_last(encoder).eval()


def _hard_to_fool(images: Tensor) -> Tensor:
    """The teacher's view of an output. A pattern that only fools it rarely survives this.

    It sees the colours, but its gradient reaches only brightness. Otherwise the cheapest way
    to a young verdict is to paint the eyes blue.
    """
    brightness = images.mean(dim=1, keepdim=True)
    grain = TEACHER_GRAIN * torch.randn_like(brightness)
    return jittered(brightness + (images - brightness).detach() + grain, TEACHER_JITTER)


class SamRecipe(Recipe):
    def __init__(
        self, faces: Faces, parts: FrozenParts, settings: TrainSettings, arm: ArmSettings
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.schedule.seed)
        self.settings, self.arm = settings, arm
        self.sam = Sam(
            new_age_encoder(parts.encoder), parts.encoder, parts.generator, arm.carry_detail
        )
        self.teacher, self.selector, self.backbone = parts.teacher, parts.selector, parts.backbone
        self.sampler = Sampler(faces.split("train"))
        self.validation = as_batch(faces.split("validation", at_most=settings.validation_faces))

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        images = self.sampler.draw(batch_size).images
        with torch.no_grad():
            source = Seen(images, unit_features(self.backbone, images), self.teacher(images))
        source_years = source.verdict.age_years
        target_years = torch.where(
            torch.rand_like(source_years) < KEEP_AGE_SHARE,
            source_years,
            torch.randint_like(source_years, self.settings.oldest_target + 1),
        )
        aged, losses = self._one_pass(images, target_years, source)
        if self.settings.weights.cycle > 0:
            _, back = self._one_pass(aged.detach(), source_years, source)
            losses["cycle"] = self.settings.weights.cycle * torch.stack([*back.values()]).sum()
        return losses

    def _one_pass(
        self, images: Tensor, target_years: Tensor, source: Seen
    ) -> tuple[Tensor, dict[str, Tensor]]:
        aged, codes = self.sam(self.sam.invert(images), target_years)
        verdict = self.teacher(_hard_to_fool(aged))
        output = Seen(aged, unit_features(self.backbone, aged), verdict)
        offsets = codes - self.sam.decoder.latent_avg
        losses = sam_losses(output, source, offsets, target_years, self.settings.weights)
        if self.arm.race_weight > 0:
            losses["race"] = self.arm.race_weight * race_loss(verdict, source.verdict)
        return aged, losses

    def validate(self) -> dict[str, float]:
        """The selector's view, pooled over non-white faces whose race it gets right."""
        batch, white = self.validation, RACES.index(WHITE)
        face = self.sam.invert(batch.images)
        read_right = self.selector(batch.images).race_logits.argmax(dim=1) == batch.race
        counted = read_right & (batch.race != white)
        age_errors, judged_races = [], []
        for years in VALIDATION_AGES:
            aged, _ = self.sam(face, torch.full_like(batch.age_years, years))
            verdict = self.selector(aged.clamp(-1, 1))
            age_errors.append((verdict.age_years - years).abs())
            judged_races.append(verdict.race_logits.argmax(dim=1)[counted])
        judged = torch.stack(judged_races)
        scores = {
            "age_mae": torch.stack(age_errors),
            "race_drift": judged != batch.race[counted],
            "drift_to_white": judged == white,
        }
        return {name: x.float().mean().item() for name, x in scores.items() if x.numel()}
