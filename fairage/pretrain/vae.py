"""Train the conditional VAE."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.data.faces import Faces
from fairage.models.vae import ConditionalVae, VaeShape
from fairage.models.weights import channels_last
from fairage.training.batches import Sampler
from fairage.training.loop import Recipe, train
from fairage.training.schedule import Schedule

DIVERGENCE_WEIGHT = 0.001  # against the mean absolute pixel error


def train_vae(faces: Faces, schedule: Schedule, checkpoint: Path) -> ConditionalVae:
    torch.manual_seed(schedule.seed)
    vae = channels_last(ConditionalVae(VaeShape(size=faces.size, races=faces.races)))
    train(VaeRecipe(vae, faces.split("train")), schedule, checkpoint, "VAE")
    return vae.eval().requires_grad_(False)


class VaeRecipe(Recipe):
    def __init__(self, vae: ConditionalVae, training: Faces) -> None:
        super().__init__()
        self.vae = vae
        self.sampler = Sampler(training, balance_by=("race", "gender"), full_cell=300)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        images, *labels = self.sampler.draw(batch_size)
        latents, divergence = self.vae.encode(images, *labels)
        return {
            "pixel": F.l1_loss(self.vae(latents, *labels), images),
            "divergence": DIVERGENCE_WEIGHT * divergence,
        }
