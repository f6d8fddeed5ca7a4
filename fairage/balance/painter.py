"""The models that draw synthetic faces and check them, and how to train them on a dataset."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models.backbone import frozen_backbone
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model, save_model
from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.pretrain.classifier import ClassifierSettings, train_classifier
from fairage.pretrain.mapping import train_mapping
from fairage.training.schedule import Schedule


class Painter(NamedTuple):
    generator: Generator
    encoder: Encoder
    teacher: Classifier

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(
            load_model(folder / "generator.safetensors", Generator),
            load_model(folder / "encoder.safetensors", Encoder),
            load_model(folder / "teacher.safetensors", Classifier),
        )

    def save(self, folder: Path) -> None:
        for name, model in self._asdict().items():
            save_model(folder / f"{name}.safetensors", model)


@dataclass(frozen=True, kw_only=True)
class PainterSettings(Settings):
    autoencoder: AutoencoderSettings
    mapping: Schedule
    teacher: ClassifierSettings


def train_painter(
    faces: Faces, settings: PainterSettings, backbone: str, checkpoints: Path
) -> Painter:
    """On the training split. `checkpoints` is a folder that belongs to these faces and settings."""

    def checkpoint(name: str) -> Path:
        return checkpoints / f"{name}.safetensors"

    teacher, _ = train_classifier(
        faces, "teacher", settings.teacher, backbone, checkpoint("teacher"), alone=True
    )
    generator, encoder, _ = train_autoencoder(
        faces, settings.autoencoder, frozen_backbone(backbone), checkpoint("autoencoder")
    )
    painter = Painter(generator.for_races(faces.races), encoder, teacher)
    for model in painter:
        model.requires_grad_(False)
    train_mapping(faces, *painter, settings.mapping, checkpoint("mapping"))
    return painter
