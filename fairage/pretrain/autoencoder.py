"""Train the generator's synthesis network and the inversion encoder together.

They learn as an autoencoder with an adversarial term, which gives sharp faces from a few
hundred thousand images seen, where a GAN alone needs millions.
"""

from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

from fairage.core.device import image_batches
from fairage.core.errors import FairageError
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.backbone import Backbone, feature_distances
from fairage.models.encoder import Encoder, EncoderShape, TrunkShape
from fairage.models.generator import Generator, GeneratorShape
from fairage.models.weights import channels_last
from fairage.pretrain.adversary import Adversary
from fairage.training.batches import Sampler, as_batch
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, train
from fairage.training.optimiser import optimisers
from fairage.training.ranks import mean_over_ranks, whole_batch
from fairage.training.schedule import Schedule

VALIDATION_FACES = 128
AVERAGED_FACES = 2048
ADVERSARY_FROM_PROGRESS = 0.03  # before this there is no face to sharpen
CODE_SCALE_WEIGHT = 0.1


@dataclass(frozen=True, kw_only=True)
class AutoencoderSettings(Settings):
    generator: GeneratorShape
    encoder: TrunkShape
    perceptual_weight: float
    adversarial_weight: float
    code_noise: float  # against codes of unit variance; keeps the space between faces smooth
    schedule: Schedule
    # Faces of no one, as a share of the batch, that the discriminator must believe too. Balancing
    # and aging both draw from codes that no photograph has.
    imagined_share: float = 0

    def __post_init__(self) -> None:
        self.require_not_negative(
            "perceptual_weight", "adversarial_weight", "code_noise", "imagined_share"
        )
        if not self.generator.conditional:
            raise ValueError("the generator must be conditional: balancing draws faces by label")
        if self.encoder.head != "pooled":
            raise ValueError("the encoder needs the pooled head: sampling takes one code per face")


def train_autoencoder(
    faces: Faces, settings: AutoencoderSettings, backbone: Backbone, checkpoint: Path
) -> tuple[Generator, Encoder, Curves]:
    """The generator's mapping network is left untrained."""
    if settings.generator.size != faces.size:
        raise FairageError(
            f"The generator's channels give {settings.generator.size}-pixel faces, "
            f"but ingest's size is {faces.size}."
        )
    torch.manual_seed(settings.schedule.seed)
    training = faces.split("train")
    validation = faces.split("validation", at_most=VALIDATION_FACES)
    recipe = AutoencoderRecipe(settings, backbone, training, validation)
    curves = train(recipe, settings.schedule, checkpoint, "autoencoder")
    generator, encoder = recipe.generator.eval(), recipe.encoder.eval()
    with torch.no_grad():  # pSp's convention: the encoder gives an offset from the average code
        sample = faces.split("train", at_most=AVERAGED_FACES)
        average = torch.cat([encoder(images) for images in image_batches(sample.pixels)]).mean(0)
        generator.latent_avg.copy_(average)
        encoder.pooled.bias.sub_(average[0])
    return generator, encoder, curves


class AutoencoderRecipe(Recipe):
    turning_points = (ADVERSARY_FROM_PROGRESS,)

    def __init__(
        self, settings: AutoencoderSettings, backbone: Backbone, training: Faces, validation: Faces
    ) -> None:
        super().__init__()
        shape = settings.generator
        self.settings = settings
        self.generator = Generator(shape)
        for name, weight in self.generator.named_parameters():
            if name.startswith("to_rgb") and name.endswith("conv.weight"):
                weight.data *= 0.1  # start from a grey image, not from noise far outside [-1, 1]
        encoder_shape = EncoderShape(
            trunk=settings.encoder, size=shape.size, rows=shape.rows, style_dim=shape.style_dim
        )
        self.encoder = channels_last(Encoder(encoder_shape))
        self.adversary = Adversary(backbone)
        # The generator must draw every age. Race is left as the data has it, so that the
        # frozen parts do none of the fair arm's work.
        self.sampler = Sampler(training, balance_by=("age_band",), full_cell=len(training) // 12)
        self.validation = as_batch(validation).images

    def optimisers(self, rate: float) -> list[Optimizer]:
        autoencoder = optimisers(nn.ModuleList([self.generator, self.encoder]), rate)
        return autoencoder + optimisers(self.adversary, rate, momentum=0.5)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        real = self.sampler.draw(batch_size).images
        codes = self.encoder(real)
        adversarial = progress >= ADVERSARY_FROM_PROGRESS
        imagined = _like(
            whole_batch(codes), round(adversarial * self.settings.imagined_share * batch_size)
        )
        noisy = torch.cat([codes, imagined])
        drawn = self.generator(noisy + self.settings.code_noise * torch.randn_like(noisy[:, :1]))
        losses = {
            "pixel": F.l1_loss(drawn[:batch_size], real),
            "code_scale": CODE_SCALE_WEIGHT
            * (mean_over_ranks(codes[:, 0].square().mean()) - 1).square(),
        }
        real_view, drawn_view = self.adversary.views(real, drawn)
        redrawn = [x[:batch_size] for x in drawn_view.features]
        distances = [d.mean() for d in feature_distances(real_view.features, redrawn)]
        losses["perceptual"] = self.settings.perceptual_weight * torch.stack(distances).sum()
        if adversarial:
            unconvincing, losses["discriminator"] = self.adversary.losses(real_view, drawn_view)
            losses["adversarial"] = self.settings.adversarial_weight * unconvincing
        return losses

    def validate(self) -> dict[str, float]:
        drawn = self.generator.eval()(self.encoder.eval()(self.validation))
        self.generator.train()
        self.encoder.train()
        return {"pixel_error": F.l1_loss(drawn, self.validation).item()}


def _like(codes: Tensor, count: int) -> Tensor:
    """New codes from a Gaussian with the mean and the covariance of these."""
    mean = codes.mean(dim=0)
    shares = torch.randn(count, len(codes), device=codes.device) / len(codes) ** 0.5
    return mean + torch.einsum("nk,krd->nrd", shares, codes - mean)
