"""Every kind of training in the project, tiny: (faces, checkpoint) -> (model, curves)."""

from dataclasses import replace

from torch import nn

from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.pretrain.classifier import (
    ClassifierSettings,
    NetworkSettings,
    adapt_classifier,
    train_classifier,
)
from fairage.pretrain.mapping import train_mapping
from fairage.train.recipe import train_arm
from fairage.train.settings import ArmSettings
from tests import tiny


def autoencoder(faces, checkpoint):
    settings = AutoencoderSettings(
        generator=tiny.GENERATOR,
        encoder=tiny.TRUNK,
        perceptual_weight=0.5,
        adversarial_weight=0.1,
        code_noise=0.25,
        schedule=tiny.SCHEDULE,
    )
    *models, curves = train_autoencoder(
        faces, settings, tiny.frozen_parts().likeness.backbone, checkpoint
    )
    return nn.ModuleList(models), curves


def mapping(faces, checkpoint):
    parts = tiny.frozen_parts()
    curves = train_mapping(
        faces, parts.generator, parts.encoder, parts.teacher, tiny.SCHEDULE, checkpoint
    )
    return parts.generator, curves


def classifier(role, architecture, second=None):
    settings = ClassifierSettings(
        architecture=architecture,
        second=second and NetworkSettings(architecture=second, schedule=tiny.SCHEDULE),
        schedule=tiny.SCHEDULE,
    )
    return lambda faces, checkpoint: train_classifier(faces, role, settings, "unused", checkpoint)


def adapted(faces, checkpoint):
    return adapt_classifier(faces, "judge", tiny.frozen_parts().teacher, tiny.SCHEDULE, checkpoint)


def arm(**changes):
    fair = ArmSettings(
        data="real",
        race_weight=0.1,
        carry_detail=True,
        form="rivals",
        learn_blend=True,
        guided=True,
        least_lead=2,
    )
    settings = replace(tiny.TRAIN, **changes)
    return lambda faces, file: train_arm(faces, tiny.frozen_parts(), settings, fair, file)


JOBS = {
    "autoencoder": autoencoder,
    "mapping": mapping,
    "teacher": classifier("teacher", "squeeze_excite"),
    "judge": classifier("judge", "plain", second="plain"),
    "adapted": adapted,
    "arm": arm(),
    "ranger": arm(optimiser="ranger"),
}
