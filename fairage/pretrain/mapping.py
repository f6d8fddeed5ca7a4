"""Teach the generator's mapping network to draw codes for a race, gender and age.

The codes of the real faces are fitted by a Gaussian whose mean depends on the labels, and
the network learns that fit. On a CPU this takes a minute; a GAN would not converge.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.device import image_batches, mixed_precision
from fairage.core.labels import GENDERS, RACES
from fairage.data.faces import Faces
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator, condition
from fairage.training.batches import Sampler
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, Schedule, train

RIDGE = 10.0  # pulls a thin cell's mean toward what its race, gender and age give apart


def train_mapping(
    faces: Faces, generator: Generator, encoder: Encoder, schedule: Schedule, checkpoint: Path
) -> Curves:
    """Train `generator.style` in place. Returns the curves."""
    training = faces.split("train")
    sampler = Sampler(training)
    with torch.no_grad(), mixed_precision(generator.latent_avg.device):
        offsets = torch.cat([encoder(images).mean(1) for images in image_batches(training.pixels)])
    codes = offsets + generator.latent_avg.mean(0)
    labels = condition(*sampler.labels)
    generator.style.requires_grad_(True)
    recipe = MappingRecipe(generator, sampler, *_decomposed(codes, labels))
    curves = train(recipe, schedule, checkpoint, "mapping")
    generator.requires_grad_(False)
    return curves


def _with_interactions(labels: Tensor) -> Tensor:
    """The labels, and the products of the age basis with race and with gender."""
    groups, ages = labels.tensor_split([len(RACES) + len(GENDERS)], dim=1)
    return torch.cat([labels, (groups[:, :, None] * ages[:, None]).flatten(1)], dim=1)


def _decomposed(codes: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Coefficients from labels to the mean code, and the square root of the rest's covariance."""
    design = _with_interactions(labels).double()
    ridge = RIDGE * torch.eye(design.shape[1], device=design.device)
    coefficients = torch.linalg.solve(design.T @ design + ridge, design.T @ codes.double())
    variances, directions = torch.linalg.eigh((codes - design @ coefficients).T.cov())
    root = directions * variances.clamp(min=0).sqrt() @ directions.T
    return coefficients.float(), root.float()


class MappingRecipe(Recipe):
    def __init__(
        self, generator: Generator, sampler: Sampler, coefficients: Tensor, root: Tensor
    ) -> None:
        super().__init__()
        self.generator = generator
        self.sampler = sampler
        self.coefficients, self.root = coefficients, root

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        # Each label comes from another face, so every cell is taught, however thin in the data.
        labels = condition(
            *(values[self.sampler.rows(batch_size)] for values in self.sampler.labels)
        )
        z = F.normalize(torch.randn(batch_size, len(self.root), device=self.root.device), dim=1)
        z = z * len(self.root) ** 0.5
        wanted = _with_interactions(labels) @ self.coefficients + z @ self.root
        drawn = self.generator.map(z, labels if self.generator.shape.conditional else None)
        return {"code": F.mse_loss(drawn[:, 0], wanted)}
