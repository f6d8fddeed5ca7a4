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
from fairage.models.backbone import Backbone, feature_distances, unit_features
from fairage.models.discriminator import FEATURE_LAYER, Discriminator
from fairage.models.encoder import Encoder, EncoderShape, TrunkShape
from fairage.models.generator import Generator, GeneratorShape
from fairage.models.weights import channels_last
from fairage.training.batches import Sampler, as_batch
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, Schedule, train
from fairage.training.optimiser import optimisers

VALIDATION_FACES = 128
AVERAGED_FACES = 2048
ADVERSARY_FROM_PROGRESS = 0.03  # before this there is no face to sharpen
CODE_SCALE_WEIGHT = 0.1
MAX_SHIFT_PIXELS = 2


@dataclass(frozen=True, kw_only=True)
class AutoencoderSettings(Settings):
    generator: GeneratorShape
    encoder: TrunkShape
    perceptual_weight: float
    adversarial_weight: float
    code_noise: float  # against codes of unit variance; keeps the space between faces smooth
    schedule: Schedule

    def __post_init__(self) -> None:
        self.require_not_negative("perceptual_weight", "adversarial_weight", "code_noise")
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
        self.discriminator = channels_last(Discriminator())
        self.backbone = backbone
        # The generator must draw every age. Race is left as the data has it, so that the
        # frozen parts do none of the fair arm's work.
        self.sampler = Sampler(training, balance_by=("age_band",), full_cell=len(training) // 12)
        self.validation = as_batch(validation).images

    def optimisers(self, rate: float) -> list[Optimizer]:
        autoencoder = optimisers(nn.ModuleList([self.generator, self.encoder]), rate)
        return autoencoder + optimisers(self.discriminator, rate, momentum=0.5)

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        real = self.sampler.draw(batch_size).images
        codes = self.encoder(real)
        drawn = self.generator(codes + self.settings.code_noise * torch.randn_like(codes[:, :1]))
        losses = {
            "pixel": F.l1_loss(drawn, real),
            "code_scale": CODE_SCALE_WEIGHT * (codes[:, 0].square().mean() - 1).square(),
        }
        # One random shift for both, so that the strides of the critics leave no grid.
        right, down = torch.randint(-MAX_SHIFT_PIXELS, MAX_SHIFT_PIXELS + 1, (2,)).tolist()
        real, drawn = (F.pad(x, (right, -right, down, -down)) for x in (real, drawn))
        real_features, drawn_features = (unit_features(self.backbone, x) for x in (real, drawn))
        distances = [d.mean() for d in feature_distances(real_features, drawn_features)]
        losses["perceptual"] = self.settings.perceptual_weight * torch.stack(distances).sum()
        if progress >= ADVERSARY_FROM_PROGRESS:
            losses |= self._adversarial_losses(
                real, drawn, real_features[FEATURE_LAYER], drawn_features[FEATURE_LAYER]
            )
        return losses

    def _adversarial_losses(
        self, real: Tensor, drawn: Tensor, real_features: Tensor, drawn_features: Tensor
    ) -> dict[str, Tensor]:
        """The non-saturating GAN loss. Each side's term reaches only that side's weights."""
        both = self.discriminator(
            torch.cat([real, drawn.detach()]), torch.cat([real_features, drawn_features.detach()])
        )
        count = len(real)
        errors = [F.softplus(-x[:count]).mean() + F.softplus(x[count:]).mean() for x in both]
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        opinions = torch.func.functional_call(self.discriminator, frozen, (drawn, drawn_features))
        unconvincing = torch.stack([F.softplus(-x).mean() for x in opinions]).mean()
        return {
            "adversarial": self.settings.adversarial_weight * unconvincing,
            "discriminator": torch.stack(errors).mean(),
        }

    def validate(self) -> dict[str, float]:
        drawn = self.generator.eval()(self.encoder.eval()(self.validation))
        self.generator.train()
        self.encoder.train()
        return {"pixel_error": F.l1_loss(drawn, self.validation).item()}
