"""Teach the generator's mapping network to draw codes for a race, gender and age.

The network first learns a Gaussian fit to the codes of the real faces, whose mean depends on
the labels. That alone draws the old too young and the young too old, so in the last steps
the teacher also looks at the faces.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.device import image_batches, mixed_precision
from fairage.core.labels import MAX_AGE
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import AGE_KNOTS, Generator, condition
from fairage.training.augment import jittered
from fairage.training.batches import Sampler
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, train
from fairage.training.schedule import Schedule

RIDGE = 10.0  # pulls a thin cell's mean toward what its race, gender and age give apart
GUIDED_FROM_PROGRESS = 0.7
GUIDED_FACES = 16  # of each batch; drawing a face costs a thousand times more than its code
GROUP_WEIGHT, AGE_WEIGHT = 0.04, 10.0
SURE_ENOUGH = 0.3  # a cross-entropy, 74 % sure. Asking for more would reward caricature


def train_mapping(
    faces: Faces,
    generator: Generator,
    encoder: Encoder,
    teacher: Classifier,
    schedule: Schedule,
    checkpoint: Path,
) -> Curves:
    """Train `generator.style` in place."""
    recipe = MappingRecipe(faces.split("train"), generator, encoder, teacher)
    generator.style.requires_grad_(True)
    curves = train(recipe, schedule, checkpoint, "mapping")
    generator.requires_grad_(False)
    return curves


class MappingRecipe(Recipe):
    turning_points = (GUIDED_FROM_PROGRESS,)

    def __init__(
        self, training: Faces, generator: Generator, encoder: Encoder, teacher: Classifier
    ) -> None:
        super().__init__()
        self.generator, self.teacher = generator, teacher
        self.sampler = Sampler(training, balance_by=("race", "age_band"))
        with torch.no_grad(), mixed_precision(generator.latent_avg.device):
            offsets = torch.cat([encoder(x).mean(1) for x in image_batches(training.pixels)])
        codes = offsets + generator.latent_avg.mean(0)
        self.coefficients, self.root = _gaussian_fit(codes, self._told(*self.sampler.labels)[1])

    def _told(self, *labels: Tensor) -> tuple[Tensor | None, Tensor]:
        """What the mapping network is told of the labels, and what the mean code is linear in."""
        if not self.generator.shape.conditional:
            return None, torch.ones_like(labels[-1])[:, None]
        told = condition(self.generator.shape.races, *labels)
        groups, ages = told.tensor_split([-AGE_KNOTS], dim=1)
        return told, torch.cat([told, (groups[:, :, None] * ages[:, None]).flatten(1)], dim=1)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        # Each label comes from another face, so that even an empty cell is taught.
        race, gender, age_years = (x[self.sampler.rows(batch_size)] for x in self.sampler.labels)
        labels, design = self._told(race, gender, age_years)
        dim = len(self.root)
        z = F.normalize(torch.randn(batch_size, dim, device=self.root.device), dim=1) * dim**0.5
        codes = self.generator.map(z, labels)
        fitted = design @ self.coefficients + z @ self.root
        losses = {"code": F.mse_loss(codes[:, 0], fitted)}
        if progress >= GUIDED_FROM_PROGRESS and labels is not None:
            losses |= self._guidance(*(x[:GUIDED_FACES] for x in (codes, race, gender, age_years)))
        return losses

    def _guidance(
        self, codes: Tensor, race: Tensor, gender: Tensor, age_years: Tensor
    ) -> dict[str, Tensor]:
        verdict = self.teacher(jittered(self.generator(codes), reach=0.02))
        doubts = [
            F.cross_entropy(logits, wanted, reduction="none").clamp(min=SURE_ENOUGH).mean()
            for logits, wanted in ((verdict.race_logits, race), (verdict.gender_logits, gender))
        ]
        # On the scale of `age_basis`, where a year counts for more in childhood.
        age_error = F.mse_loss((verdict.age_years / MAX_AGE).sqrt(), (age_years / MAX_AGE).sqrt())
        return {"group": GROUP_WEIGHT * torch.stack(doubts).sum(), "age": AGE_WEIGHT * age_error}


def _gaussian_fit(codes: Tensor, design: Tensor) -> tuple[Tensor, Tensor]:
    """Coefficients from the design to the mean code, and a root of the rest's covariance."""
    design = design.double()
    ridge = RIDGE * torch.eye(design.shape[1], device=design.device)
    coefficients = torch.linalg.solve(design.T @ design + ridge, design.T @ codes.double())
    variances, directions = torch.linalg.eigh((codes - design @ coefficients).T.cov())
    root = directions * variances.clamp(min=0).sqrt() @ directions.T
    return coefficients.float(), root.float()
