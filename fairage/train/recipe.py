"""Train one arm: the age encoder learns, and everything else is frozen."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor
from torch.optim import Optimizer

from fairage.core.labels import GENDERS
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.guide import Guide
from fairage.models.sam import Sam
from fairage.models.weights import channels_last
from fairage.train.likeness import Likeness, OfficialLikeness
from fairage.train.losses import Seen, sam_losses
from fairage.train.preservation import preservation_loss
from fairage.train.realism import Realism
from fairage.train.settings import ArmSettings, TrainSettings
from fairage.train.teachers import Teacher
from fairage.train.validation import validation_sample, validation_scores
from fairage.training.augment import jittered
from fairage.training.batches import Sampler
from fairage.training.checkpoint import Curves
from fairage.training.loop import Recipe, train
from fairage.training.optimiser import optimisers
from fairage.training.ranger import Ranger

TEACHER_JITTER, TEACHER_GRAIN = 0.03, 0.04
OVERSHOOT_FADES_YEARS = (75, 110)
FLOW_WEIGHT = 3.0
GENDER_FROM_AGE = 13

Labels = Mapping[tuple[str, ...], Tensor]  # positions in each tuple of classes


@dataclass(frozen=True)
class FrozenParts:
    generator: Generator
    encoder: Encoder
    teachers: Sequence[Teacher]
    selector: Classifier
    likeness: Likeness
    start: Encoder | None = None  # an age encoder to fine-tune
    guide: Guide | None = None  # for the arms that are guided


def train_arm(
    faces: Faces, parts: FrozenParts, settings: TrainSettings, arm: ArmSettings, checkpoint: Path
) -> tuple[Sam, Curves]:
    recipe = SamRecipe(faces, parts, settings, arm)
    curves = train(recipe, settings.schedule, checkpoint, "age encoder")
    return recipe.sam.eval(), curves


def new_age_encoder(parts: FrozenParts, arm: ArmSettings, oldest_target: int) -> Encoder:
    """One with the small head starts from the inversion encoder, blind to the age plane.

    One with the official head starts as SAM's does: a trunk from ArcFace, and the rest at random.
    """
    like = (parts.start or parts.encoder).shape
    encoder = Encoder(
        replace(
            like,
            reads_age=True,
            blends=arm.learn_blend,
            guide_width=parts.guide.width if parts.guide and arm.guided else 0,
            oldest_target=oldest_target,
        )
    )
    if parts.start is not None:
        encoder.load_state_dict(parts.start.state_dict(), strict=False)  # one may lack a part
        return channels_last(encoder)
    inherited = parts.encoder.state_dict()
    stem = "input_layer.0.weight"
    age_plane = torch.zeros_like(inherited[stem][:, :1])
    if encoder.shape.trunk.head == "pyramid":
        if isinstance(parts.likeness, OfficialLikeness):
            inherited = parts.likeness.arcface.state_dict()
        inherited = {k: v for k, v in inherited.items() if k.startswith(("input_layer.", "body."))}
        age_plane = torch.randn_like(age_plane)
    inherited[stem] = torch.cat([inherited[stem], age_plane], dim=1)
    encoder.load_state_dict(encoder.state_dict() | inherited)
    return channels_last(encoder)


def _hard_to_fool(images: Tensor, colour_gradient: float) -> Tensor:
    """The teachers' view of an output. A pattern that only fools them rarely survives this.

    They see the colours, but most of their gradient reaches only brightness. Otherwise the
    cheapest way to a young verdict is to paint the eyes blue.
    """
    brightness = images.mean(dim=1, keepdim=True)
    colour = images - brightness
    grain = TEACHER_GRAIN * torch.randn_like(brightness)
    seen = brightness + colour.detach().lerp(colour, colour_gradient) + grain
    return jittered(seen, TEACHER_JITTER)


def _overshot(target_years: Tensor, source_years: Tensor, share: float) -> Tensor:
    """Trained against the teachers, a face looks older to them than to any other model.

    That fades near the teachers' own oldest verdicts, which they give only to very old faces.
    """
    start, end = OVERSHOOT_FADES_YEARS
    fade = ((end - target_years) / (end - start)).clamp(0, 1)
    return target_years + share * fade * (target_years - source_years).relu()


def _roughness(flow: Tensor) -> Tensor:
    """The mean squared stretch. A rough flow would bend glasses and teeth."""
    stretches = (flow.diff(dim=axis) * flow.shape[-1] / 2 for axis in (2, 3))
    return torch.stack([stretch.square().mean() for stretch in stretches]).sum()


class SamRecipe(Recipe):
    """Only what learns is a submodule, so a checkpoint holds nothing frozen."""

    def __init__(
        self, faces: Faces, parts: FrozenParts, settings: TrainSettings, arm: ArmSettings
    ) -> None:
        super().__init__()
        torch.manual_seed(settings.schedule.seed)
        self.parts, self.settings, self.arm = parts, settings, arm
        self.weights, self.races, self.frame = settings.weights_of(arm), faces.races, faces.frame
        self.keeps_its_rate = settings.optimiser == "ranger"
        self.encoder = new_age_encoder(parts, arm, settings.oldest_target)
        # The small encoder keeps the batch statistics that it inherits. SAM's must learn its own.
        self.encoder.train(self.encoder.shape.trunk.head == "pyramid")
        training = faces.split("train")
        self.realism = Realism(training, parts.likeness) if self.weights.realism else None
        self.sampler = Sampler(training, ("race",) if arm.equal_races else ())
        self.validation = validation_sample(faces, settings.validation_faces)

    @property
    def sam(self) -> Sam:
        frozen = self.parts.encoder, self.parts.generator
        guide = self.parts.guide if self.arm.guided else None
        return Sam(self.encoder, *frozen, self.arm.carry_detail, guide)

    def optimisers(self, rate: float) -> list[Optimizer]:
        critic = optimisers(self.realism, rate, momentum=0.5) if self.realism else []
        if self.settings.optimiser == "ranger":
            return [Ranger(self.encoder.parameters(), rate), *critic]
        return optimisers(self.encoder, rate) + critic

    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        batch = self.sampler.draw(batch_size)
        labels = {self.races: batch.race, GENDERS: batch.gender}
        with torch.no_grad():
            source = self._seen(batch.images, batch.images)
        source_years = source.ages.mean(dim=0)
        target_years = torch.where(
            torch.rand_like(source_years) < self.arm.keep_age_share,
            source_years,
            torch.randint_like(source_years, self.settings.oldest_target + 1),
        )
        output, losses = self._one_pass(batch.images, target_years, source, labels)
        if self.realism:
            unconvincing, losses["critic"] = self.realism.losses(output.features, target_years)
            losses["realism"] = self.weights.realism * unconvincing
        if self.weights.cycle > 0:
            some = max(math.ceil(self.settings.cycle_share * batch_size), 2)
            _, back = self._one_pass(
                output.images[:some].detach(), source_years[:some], source.first(some), labels
            )
            losses["cycle"] = self.weights.cycle * torch.stack([*back.values()]).sum()
        return losses

    def _seen(self, images: Tensor, as_taught: Tensor) -> Seen:
        opinions = [opinion for teacher in self.parts.teachers for opinion in teacher(as_taught)]
        return Seen(images, self.parts.likeness.features(images), opinions)

    def _one_pass(
        self, images: Tensor, target_years: Tensor, source: Seen, labels: Labels
    ) -> tuple[Seen, dict[str, Tensor]]:
        sam = self.sam
        face = sam.invert(images)
        aged = sam.draw(face, sam.aged_codes(face, target_years), target_years)
        output = self._seen(aged.images, _hard_to_fool(aged.images, self.arm.colour_gradient))
        offsets = aged.codes - sam.decoder.latent_avg
        asked_years = _overshot(target_years, source.ages.mean(dim=0), self.arm.overshoot)
        losses = sam_losses(
            output, source, offsets, asked_years, self.parts.likeness, self.weights, self.frame
        )
        if self.arm.learn_blend and aged.blend:
            losses["flow"] = FLOW_WEIGHT * _roughness(aged.blend.flow)
        return output, losses | self._preservation(output, source, labels, target_years)

    def _preservation(
        self, output: Seen, source: Seen, labels: Labels, target_years: Tensor
    ) -> dict[str, Tensor]:
        """A term per attribute: the mean over its teachers."""
        terms, weights = defaultdict(list), self.arm.preserved
        for now, before in zip(output.opinions, source.opinions, strict=True):
            if now.attribute in weights:
                # Where the data has no labels in a teacher's classes, its own verdict is the label.
                own = labels.get(now.classes, before.logits.argmax(dim=1))[: len(now.logits)]
                logits = now.logits
                if now.attribute == "gender":  # or a moustache is the way to keep a boy male
                    logits = torch.where(
                        target_years[:, None] < GENDER_FROM_AGE, logits.detach(), logits
                    )
                lead = self.arm.least_lead if now.attribute == "race" else None
                loss = preservation_loss(
                    self.arm.form, logits, before.logits, own, now.classes, lead
                )
                terms[now.attribute].append(loss)
        return {name: weights[name] * torch.stack(losses).mean() for name, losses in terms.items()}

    def validate(self) -> dict[str, float]:
        was_training = self.encoder.training
        scores = validation_scores(self.sam.eval(), self.parts.selector, self.validation)
        self.encoder.train(was_training)
        return scores
