"""Every kind of training in the project, tiny: (faces, checkpoint) -> (model, curves)."""

from torch import nn

from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.pretrain.classifier import ClassifierSettings, train_classifier
from fairage.pretrain.mapping import train_mapping
from fairage.train.recipe import ArmSettings, train_arm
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
    *models, curves = train_autoencoder(faces, settings, tiny.frozen_parts().backbone, checkpoint)
    return nn.ModuleList(models), curves


def mapping(faces, checkpoint):
    parts = tiny.frozen_parts()
    curves = train_mapping(
        faces, parts.generator, parts.encoder, parts.teacher, tiny.SCHEDULE, checkpoint
    )
    return parts.generator, curves


def classifier(role, architecture):
    settings = ClassifierSettings(architecture=architecture, schedule=tiny.SCHEDULE)
    return lambda faces, checkpoint: train_classifier(faces, role, settings, "unused", checkpoint)


def arm(faces, checkpoint):
    fair = ArmSettings(data="real", race_weight=0.1, carry_detail=True)
    return train_arm(faces, tiny.frozen_parts(), tiny.TRAIN, fair, checkpoint)


JOBS = {
    "autoencoder": autoencoder,
    "mapping": mapping,
    "teacher": classifier("teacher", "squeeze_excite"),
    "judge": classifier("judge", "plain"),
    "arm": arm,
}
