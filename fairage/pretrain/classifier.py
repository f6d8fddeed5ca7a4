"""Train a teacher, selector or judge on its own share of the training split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import MAX_AGE
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.classifier import Architecture, Classifier, ClassifierShape, ResNetTrunk
from fairage.models.weights import channels_last
from fairage.training.batches import Sampler, as_batch, jittered
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, Schedule, train

Role = Literal["teacher", "selector", "judge"]
VALIDATION_FACES = 1000


@dataclass(frozen=True, kw_only=True)
class ClassifierSettings(Settings):
    architecture: Architecture
    schedule: Schedule


def training_share(faces: Faces, role: Role) -> Faces:
    """The judge gets half of the people, and the teacher and selector the other half."""
    for_judge = faces.table["person"].map(lambda person: int(person, 16) % 2 == 1)
    return faces.select((faces.table["split"] == "train") & (for_judge == (role == "judge")))


def train_classifier(
    faces: Faces, role: Role, settings: ClassifierSettings, backbone: str, checkpoint: Path
) -> tuple[Classifier, Curves]:
    torch.manual_seed(settings.schedule.seed)
    model = Classifier(ClassifierShape(architecture=settings.architecture, size=faces.size))
    if isinstance(model.trunk, ResNetTrunk):
        model.trunk.load_imagenet(backbone)
    validation = faces.split("validation", at_most=VALIDATION_FACES)
    recipe = ClassifierRecipe(channels_last(model), training_share(faces, role), validation)
    curves = train(recipe, settings.schedule, checkpoint, role)
    return model.eval(), curves


class ClassifierRecipe(Recipe):
    def __init__(self, model: Classifier, training: Faces, validation: Faces) -> None:
        super().__init__()
        self.model = model
        # Unbalanced, it would learn that old means white, and pass that on or excuse it.
        self.sampler = Sampler(training, balance_by=("race", "age_band"), full_cell=150)
        self.validation = as_batch(validation)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        batch = self.sampler.draw(batch_size)
        verdict = self.model(_augmented(batch.images))
        return {
            "race": F.cross_entropy(verdict.race_logits, batch.race, label_smoothing=0.05),
            "gender": 0.5 * F.cross_entropy(verdict.gender_logits, batch.gender),
            "age_class": F.cross_entropy(verdict.age_logits, _soft_ages(batch.age_years)),
            "age_years": 0.05 * F.l1_loss(verdict.age_years, batch.age_years),
        }

    def validate(self) -> dict[str, float]:
        batch = self.validation
        verdict = self.model.eval()(batch.images)
        self.model.train()
        return {
            "race_accuracy": (verdict.race_logits.argmax(1) == batch.race).float().mean().item(),
            "age_mae": F.l1_loss(verdict.age_years, batch.age_years).item(),
        }


def _soft_ages(age_years: Tensor) -> Tensor:
    """A bell over the years, wider for older faces, whose labels are less sure."""
    years = torch.arange(MAX_AGE + 1, device=age_years.device)
    spread = 1 + age_years[:, None] / 20
    return (-0.5 * ((years - age_years[:, None]) / spread).square()).softmax(dim=1)


def _augmented(images: Tensor) -> Tensor:
    """Pose, light, softness and grain, so that a verdict does not hang on any of them.

    Generated faces are softer than photographs. Hue is left alone: it carries skin tone.
    """
    count, size = len(images), images.shape[-1]
    softness, contrast, light, grain = torch.rand(4, count, 1, 1, 1, device=images.device)
    images = jittered(images, reach=0.04)
    soft = F.interpolate(F.avg_pool2d(images, 2), size, mode="bilinear")
    images = images.lerp(soft, (2 * softness - 1).clamp(min=0))
    images = images * (0.8 + 0.4 * contrast) + 0.3 * (light - 0.5)
    return images + 0.06 * grain.square() * torch.randn_like(images[:, :1])
