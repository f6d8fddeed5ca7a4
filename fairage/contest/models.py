"""The study's own generators and teachers, which see none of its test faces."""

from dataclasses import replace
from pathlib import Path

import torch

from fairage.balance.painter import train_painter
from fairage.contest.settings import ModelSettings
from fairage.data.faces import Faces
from fairage.data.splits import TRAIN
from fairage.models.backbone import frozen_backbone
from fairage.models.weights import save_model
from fairage.pretrain.gan import train_gan
from fairage.pretrain.mapping import train_mapping
from fairage.pretrain.vae import train_vae

GAN, VAE = "gan.safetensors", "vae.safetensors"


def seen_by(faces: Faces, models: str) -> Faces:
    """The training faces of a setting. Validation faces come along, for the curves alone."""
    table = faces.table
    training = (table["split"] == TRAIN) & (table["skewed"] | (models != "skewed"))
    return faces.select(training | (table["split"] == "validation"))


def train_models(
    faces: Faces, settings: ModelSettings, backbone: str, checkpoints: Path, out: Path
) -> None:
    """Both are folders. The GAN starts from the autoencoder: from nothing, it would take days."""
    painter = train_painter(faces, settings, backbone, checkpoints)
    painter.save(out)
    torch.manual_seed(settings.gan.seed)
    gan = painter.generator.with_new_mapping(replace(painter.generator.shape, conditional=False))
    train_mapping(
        faces,
        gan,
        painter.encoder,
        painter.teacher,
        settings.mapping,
        checkpoints / f"mapping-{GAN}",
    )
    train_gan(faces, gan, frozen_backbone(backbone), settings.gan, checkpoints / GAN)
    save_model(out / GAN, gan)
    save_model(out / VAE, train_vae(faces, settings.vae, checkpoints / VAE))
