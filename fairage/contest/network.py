"""The classifier that every arm trains, and the ways of training it."""

import copy
from typing import Literal

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.core.device import image_batches, mixed_precision
from fairage.core.labels import AGE_BANDS, GENDERS
from fairage.core.pixels import Pixels
from fairage.data.faces import Faces
from fairage.models.vae import sampled_latents, small_cnn, small_decoder
from fairage.models.weights import channels_last
from fairage.training.augment import jittered
from fairage.training.batches import Batch, Sampler, age_bands, label_tensors
from fairage.training.loop import Recipe

Target = Literal["gender", "race", "age_band"]

DRO_STEP = 0.01
LATENTS, BINS, BIN_SMOOTHING, DIVERGENCE_WEIGHT = 100, 10, 0.001, 0.0005  # DB-VAE's own


def balanced_by(target: Target) -> list[str]:
    """The columns whose cells the arms try to even out."""
    return list(dict.fromkeys(["race", "gender", target]))


def classes_of(target: Target, races: tuple[str, ...]) -> tuple[str, ...]:
    return {"gender": GENDERS, "race": races, "age_band": AGE_BANDS}[target]


def _answers(target: Target, race: Tensor, gender: Tensor, age_years: Tensor) -> Tensor:
    return age_bands(age_years) if target == "age_band" else race if target == "race" else gender


def _augmented(images: Tensor) -> Tensor:
    contrast, light = torch.rand(2, len(images), 1, 1, 1, device=images.device)
    return jittered(images, reach=0.03) * (0.8 + 0.4 * contrast) + 0.4 * (light - 0.5)


class Contestant(Recipe):
    """Keeps, as `best`, the checkpoint whose worse half of validation subgroups scores highest."""

    best_score: Tensor
    chances: Tensor
    extra_outputs = 0

    def __init__(
        self, training: Faces, validation: Faces, target: Target, balanced: bool, augmented: bool
    ) -> None:
        super().__init__()
        self.target, self.augmented, self.validation = target, augmented, validation
        self.classes = classes_of(target, training.races)
        self.sampler = Sampler(training, balanced_by(target) if balanced else (), full_cell=1)
        self.network = channels_last(
            small_cnn(training.size, len(self.classes) + self.extra_outputs)
        )
        self.best = copy.deepcopy(self.network).eval().requires_grad_(False)
        self.training_faces = training
        self.register_buffer("chances", self.sampler.weights)  # so that a checkpoint holds them
        self.register_buffer("best_score", torch.tensor(-1.0))

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        batch = self.sampler.draw(batch_size)
        outputs = self.network(_augmented(batch.images) if self.augmented else batch.images).float()
        logits, answers = outputs[:, : len(self.classes)], _answers(self.target, *batch[1:])
        return self.terms(F.cross_entropy(logits, answers, reduction="none"), batch, outputs)

    def terms(self, errors: Tensor, batch: Batch, outputs: Tensor) -> dict[str, Tensor]:
        return {"class": errors.mean()}

    def validate(self) -> dict[str, float]:
        table = self.validation.table
        right = self.guesses(self.validation.pixels, self.network) == table[self.target]
        accuracies = right.groupby([table["race"], table["gender"]]).mean()
        self.respond_to(accuracies)
        score = float(accuracies.nsmallest(-(-len(accuracies) // 2)).mean())
        if score > self.best_score:
            self.best_score.fill_(score)
            self.best.load_state_dict(self.network.state_dict())
        return {"worse_half": score}

    def respond_to(self, accuracies: pd.Series) -> None:
        """They are the validation split's, by race and gender."""

    def guesses(self, pixels: Pixels, network: torch.nn.Module) -> npt.NDArray[np.str_]:
        logits = self.outputs(pixels, network)[:, : len(self.classes)]
        return np.array(self.classes)[logits.argmax(dim=1).cpu().numpy()]

    @torch.no_grad()
    def outputs(self, pixels: Pixels, network: torch.nn.Module) -> Tensor:
        was_training = network.training
        with mixed_precision(self.sampler.pixels.device):
            outputs = torch.cat([network.eval()(x) for x in image_batches(pixels, 256)])
        network.train(was_training)
        return outputs.float()


class GroupDro(Contestant):
    """Sagawa et al. 2020: the groups with the largest losses weigh more and more."""

    log_weights: Tensor

    def __init__(
        self, training: Faces, validation: Faces, target: Target, balanced: bool, augmented: bool
    ) -> None:
        super().__init__(training, validation, target, balanced, augmented)
        self.bands = len(AGE_BANDS) if target == "age_band" else 1
        groups = self._groups(*self.sampler.labels)
        sizes = groups.bincount(minlength=len(training.races) * len(GENDERS) * self.bands)
        self.register_buffer("log_weights", (sizes > 0).float().log())

    def _groups(self, race: Tensor, gender: Tensor, age_years: Tensor) -> Tensor:
        return (race * len(GENDERS) + gender) * self.bands + age_bands(age_years) % self.bands

    def terms(self, errors: Tensor, batch: Batch, outputs: Tensor) -> dict[str, Tensor]:
        members = F.one_hot(self._groups(*batch[1:]), len(self.log_weights))
        means = (errors[:, None] * members).sum(dim=0) / members.sum(dim=0).clamp(min=1)
        self.log_weights += DRO_STEP * means.detach()
        return {"class": (self.log_weights.softmax(dim=0) * means).sum()}


class DbVae(Contestant):
    """Amini et al. 2019: faces that are rare in a learnt latent space are drawn more often."""

    extra_outputs = 2 * LATENTS

    def __init__(
        self, training: Faces, validation: Faces, target: Target, balanced: bool, augmented: bool
    ) -> None:
        super().__init__(training, validation, target, balanced, augmented)
        self.decoder = channels_last(small_decoder(LATENTS, training.size))

    def prepare(self, steps_done: int, batch_size: int) -> None:
        faces = self.training_faces
        if steps_done % max(len(faces) // batch_size, 1):
            return
        means = self.outputs(faces.pixels, self.network)[:, -2 * LATENTS : -LATENTS].cpu().numpy()
        answers = _answers(self.target, *label_tensors(faces.table, faces.races)).cpu().numpy()
        chances = np.zeros(len(faces))
        for answer in np.unique(answers):
            chances[answers == answer] = rarity(means[answers == answer])
        self.chances.copy_(torch.from_numpy(chances))

    def terms(self, errors: Tensor, batch: Batch, outputs: Tensor) -> dict[str, Tensor]:
        latents, divergence = sampled_latents(*outputs[:, -2 * LATENTS :].chunk(2, dim=1))
        return {
            "class": errors.mean(),
            "pixel": F.l1_loss(self.decoder(latents).float(), batch.images) / 2,  # on 0 to 1
            "divergence": DIVERGENCE_WEIGHT * divergence,
        }


def rarity(means: npt.NDArray[np.float32]) -> npt.NDArray[np.float64]:
    """From (faces, latents) to a chance per face: that of the latent in which it is rarest."""
    largest = np.zeros(len(means))
    for values in means.T.astype(np.float64):
        density, edges = np.histogram(values, BINS, density=True)
        inverse = 1 / (density + BIN_SMOOTHING)[np.digitize(values, edges[1:-1])]
        largest = np.maximum(largest, inverse / inverse.sum())
    return np.asarray(largest / largest.sum())
