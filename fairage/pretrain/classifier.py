"""Train a teacher, selector or judge on its own share of the training split."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import AGE_BAND_STARTS, GENDERS
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.backbone import CONVNEXT_REPOSITORY, ConvNext
from fairage.models.classifier import (
    Architecture,
    Classifier,
    ClassifierShape,
    ResNetTrunk,
    Verdict,
)
from fairage.models.weights import channels_last
from fairage.models.years import bell_over_years
from fairage.training.augment import jittered, patched, softened
from fairage.training.batches import Batch, Sampler, age_bands, as_batch
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, train
from fairage.training.schedule import Schedule

Role = Literal["teacher", "selector", "judge"]
VALIDATION_FACES = 1000
RAREST_CELL = 0.001  # of the draws; it keeps the odds of an empty cell finite


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    architecture: Architecture
    schedule: Schedule
    convnext: str = CONVNEXT_REPOSITORY  # that architecture's start: a repository or a folder


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(NetworkSettings):
    second: NetworkSettings | None = None  # trained by itself; the two make an ensemble


def training_share(faces: Faces, role: Role) -> Faces:
    """The teacher gets half of the people, and the selector and the judge the other half.

    A selector that shares the teacher's images shares its blind spots, and flatters every arm.
    """
    for_teacher = faces.table["person"].map(lambda person: int(person, 16) % 2 == 0)
    return faces.select((faces.table["split"] == "train") & (for_teacher == (role == "teacher")))


def train_classifier(
    faces: Faces,
    role: Role,
    settings: ClassifierSettings,
    backbone: str,
    checkpoint: Path,
    alone: bool = False,
) -> tuple[Classifier, Curves]:
    """`alone`, it has the whole training split. The curves are the first network's."""

    def network(own: NetworkSettings, file: Path) -> tuple[Classifier, Curves]:
        torch.manual_seed(own.schedule.seed)
        model = Classifier(
            ClassifierShape(architecture=own.architecture, size=faces.size, races=faces.races)
        )
        if isinstance(model.trunk, ResNetTrunk):
            model.trunk.load_imagenet(backbone)
        if isinstance(model.trunk, ConvNext):
            model.trunk.load_imagenet(own.convnext)
        return _trained(model, faces, role, own.schedule, file, alone)

    model, curves = network(settings, checkpoint)
    if settings.second:
        second_checkpoint = checkpoint.with_stem(f"{checkpoint.stem}-second")
        model.second = network(settings.second, second_checkpoint)[0]
        model.shape = replace(model.shape, second=settings.second.architecture)
        second_checkpoint.unlink(missing_ok=True)
    return model, curves


def adapt_classifier(
    faces: Faces, role: Role, start: Classifier, schedule: Schedule, checkpoint: Path
) -> tuple[Classifier, Curves]:
    """Go on from `start`, with the faces' own races. One that it knows starts as it knew it."""
    torch.manual_seed(schedule.seed)
    model = Classifier(replace(start.shape, races=faces.races))
    state = {name: tensor.cpu() for name, tensor in start.state_dict().items()}
    for name, fresh in model.state_dict().items():
        if name.endswith(("race.weight", "race.bias")):
            known = dict(zip(start.shape.races, state[name], strict=True))
            rows = zip(faces.races, fresh, strict=True)
            state[name] = torch.stack([known.get(race, row) for race, row in rows])
    model.load_state_dict(state)
    for name, weight in model.named_parameters():
        weight.requires_grad_("trunk" not in name)  # a small dataset would only spoil the trunk
    return _trained(model, faces, role, schedule, checkpoint)


def _trained(
    model: Classifier,
    faces: Faces,
    role: Role,
    schedule: Schedule,
    checkpoint: Path,
    alone: bool = False,
) -> tuple[Classifier, Curves]:
    validation = faces.split("validation", at_most=VALIDATION_FACES)
    training = faces.split("train") if alone else training_share(faces, role)
    recipe = ClassifierRecipe(channels_last(model), training, validation)
    curves = train(recipe, schedule, checkpoint, role)
    return model.eval(), curves


class ClassifierRecipe(Recipe):
    def __init__(self, model: Classifier, training: Faces, validation: Faces) -> None:
        super().__init__()
        self.model = model
        # Unbalanced, it would learn that old means white, and pass that on or excuse it.
        self.sampler = Sampler(training, balance_by=("race", "age_band"), full_cell=150)
        race, gender, age_years = self.sampler.labels
        races, bands = len(training.races), len(AGE_BAND_STARTS)
        self.race_odds = _odds(self.sampler, (age_bands(age_years), race), (bands, races))
        self.gender_odds = _odds(self.sampler, (race, gender), (races, len(GENDERS)))
        self.validation = as_batch(validation)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        batch = self.sampler.draw(batch_size)
        odds = self.race_odds[age_bands(batch.age_years)], self.gender_odds[batch.race]
        each = [_losses(v, batch, *odds) for v in self.model.each(_augmented(batch.images))]
        return {name: torch.stack([terms[name] for terms in each]).sum() for name in each[0]}

    def validate(self) -> dict[str, float]:
        batch = self.validation
        verdict = self.model.eval().both_ways(batch.images)
        self.model.train()
        return {
            "race_accuracy": (verdict.race_logits.argmax(1) == batch.race).float().mean().item(),
            "age_mae": F.l1_loss(verdict.age_years, batch.age_years).item(),
        }


def _odds(sampler: Sampler, cells: tuple[Tensor, Tensor], shape: tuple[int, int]) -> Tensor:
    """The log of how much more often each class (a column) is drawn within each group (a row).

    Cells of a handful of faces cannot be balanced by drawing. Added to the logits in training,
    this explains their rarity, so the network need not (Menon et al. 2021).
    """
    drawn = torch.full(shape, RAREST_CELL, device=sampler.weights.device)
    drawn.index_put_(cells, (sampler.weights / sampler.weights.sum()).float(), accumulate=True)
    return (drawn / drawn.sum(dim=1, keepdim=True)).log() - (drawn.sum(dim=0) / drawn.sum()).log()


def _losses(
    verdict: Verdict, batch: Batch, race_odds: Tensor, gender_odds: Tensor
) -> dict[str, Tensor]:
    return {
        "race": F.cross_entropy(verdict.race_logits + race_odds, batch.race, label_smoothing=0.05),
        "gender": 0.5 * F.cross_entropy(verdict.gender_logits + gender_odds, batch.gender),
        "age_class": F.cross_entropy(verdict.age_logits, bell_over_years(batch.age_years)),
        "age_years": 0.05 * F.l1_loss(verdict.age_years, batch.age_years),
    }


def _augmented(images: Tensor) -> Tensor:
    """Pose, light, softness, grain and a hidden patch, so that a verdict hangs on none of them.

    Generated faces are softer than photographs. Hue is left alone: it carries skin tone.
    """
    softness, contrast, light, grain = torch.rand(4, len(images), 1, 1, 1, device=images.device)
    images = softened(jittered(images, reach=0.04), (2 * softness - 1).clamp(min=0))
    images = images * (0.8 + 0.4 * contrast) + 0.3 * (light - 0.5)
    return patched(images + 0.06 * grain.square() * torch.randn_like(images[:, :1]))
