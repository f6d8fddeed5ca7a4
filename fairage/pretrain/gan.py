"""Go on training an unconditional generator as a GAN."""

from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from fairage.data.faces import Faces
from fairage.models.backbone import Backbone
from fairage.models.generator import Generator
from fairage.pretrain.adversary import Adversary
from fairage.training.batches import Sampler
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, train
from fairage.training.optimiser import optimisers
from fairage.training.schedule import Schedule

GENERATOR_RATE_SHARE = 0.1  # of the discriminator's, which starts from nothing


def train_gan(
    faces: Faces, generator: Generator, backbone: Backbone, schedule: Schedule, checkpoint: Path
) -> Curves:
    """Train the synthesis network in place. If the mapping learns too, all faces become one."""
    torch.manual_seed(schedule.seed)
    generator.train().requires_grad_(True).style.requires_grad_(False)
    curves = train(
        GanRecipe(generator, backbone, faces.split("train")), schedule, checkpoint, "GAN"
    )
    generator.eval().requires_grad_(False)
    return curves


class GanRecipe(Recipe):
    def __init__(self, generator: Generator, backbone: Backbone, training: Faces) -> None:
        super().__init__()
        self.generator, self.adversary = generator, Adversary(backbone)
        self.sampler = Sampler(training)

    def optimisers(self, rate: float) -> list[Optimizer]:
        own = optimisers(self.generator, GENERATOR_RATE_SHARE * rate, momentum=0.5)
        return own + optimisers(self.adversary, rate, momentum=0.5)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        real = self.sampler.draw(batch_size).images
        noise = torch.randn(batch_size, self.generator.shape.style_dim, device=real.device)
        drawn = self.generator(self.generator.map(noise))
        unconvincing, errors = self.adversary.losses(*self.adversary.views(real, drawn))
        return {"adversarial": unconvincing, "discriminator": errors}
