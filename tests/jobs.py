"""Every kind of training in the project, tiny: (faces, checkpoint) -> (model, curves)."""

from dataclasses import replace

import torch
from torch import nn

from fairage.contest.network import DbVae, GroupDro
from fairage.contest.steering import Levelled
from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.pretrain.classifier import (
    ClassifierSettings,
    NetworkSettings,
    adapt_classifier,
    train_classifier,
)
from fairage.pretrain.gan import train_gan
from fairage.pretrain.mapping import train_mapping
from fairage.pretrain.vae import train_vae
from fairage.train.recipe import train_arm
from fairage.train.settings import ArmSettings
from fairage.training.loop import train
from tests import tiny


def autoencoder(faces, checkpoint):
    settings = AutoencoderSettings(
        generator=tiny.GENERATOR,
        encoder=tiny.TRUNK,
        perceptual_weight=0.5,
        adversarial_weight=0.1,
        code_noise=0.25,
        imagined_share=0.5,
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


def gan(faces, checkpoint):
    parts = tiny.frozen_parts()
    generator = parts.generator.with_new_mapping(replace(tiny.GENERATOR, conditional=False))
    backbone = parts.likeness.backbone
    return generator, train_gan(faces, generator, backbone, tiny.SCHEDULE, checkpoint)


def contestant(kind, target):
    def job(faces, checkpoint):
        torch.manual_seed(0)
        recipe = kind(faces.split("train"), faces.split("validation"), target, True, True)
        return recipe, train(recipe, tiny.SCHEDULE, checkpoint, "contestant")

    return job


def levelled(faces, checkpoint):
    torch.manual_seed(0)
    seen = faces.split("train")
    recipe = Levelled(seen.select(seen.table.index[::2]), faces.split("validation"), "race", seen)
    return recipe, train(recipe, tiny.SCHEDULE, checkpoint, "contestant")


JOBS = {
    "gan": gan,
    "vae": lambda faces, checkpoint: (train_vae(faces, tiny.SCHEDULE, checkpoint), []),
    "group_dro": contestant(GroupDro, "age_band"),
    "db_vae": contestant(DbVae, "gender"),
    "levelled": levelled,
    "autoencoder": autoencoder,
    "mapping": mapping,
    "teacher": classifier("teacher", "squeeze_excite"),
    "judge": classifier("judge", "plain", second="plain"),
    "adapted": adapted,
    "arm": arm(),
    "ranger": arm(optimiser="ranger"),
}
