"""Frozen parts that a preset takes from a file instead of training them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from fairage.core.errors import FairageError
from fairage.core.settings import Settings
from fairage.core.storage import atomic, file_sha256
from tasks import paths
from tasks.stage import in_preset, raw_setting, setting

Trained = TypeVar("Trained")


@dataclass(frozen=True, kw_only=True)
class PinnedFile(Settings):
    """The hash is a setting, so new weights rerun the presets that use them, and no others."""

    file: Path
    sha256: str

    def verify(self) -> None:
        if not self.file.is_file():
            raise FairageError(
                f"{self.file} is missing. Restore it, or use a preset that trains it."
            )
        if (found := file_sha256(self.file)) != self.sha256:
            raise FairageError(f"{self.file} has the sha256 {found}, not the one in params.yaml.")

    def install(self, part: str) -> None:
        self.verify()
        with atomic(paths.frozen(part)) as scratch:
            shutil.copyfile(self.file, scratch)


@dataclass(frozen=True, kw_only=True)
class PinnedAutoencoder(Settings):
    synthesis_file: PinnedFile
    encoder_file: PinnedFile


def part_settings(part: str, trained: type[Trained]) -> Trained | PinnedFile:
    key = in_preset(f"pretrain.{part}")
    return setting(key, PinnedFile) if _names(key, "file") else setting(key, trained)


def autoencoder_settings(trained: type[Trained]) -> Trained | PinnedAutoencoder:
    key = in_preset("pretrain.autoencoder")
    return setting(key, PinnedAutoencoder) if _names(key, "encoder_file") else setting(key, trained)


def _names(key: str, field: str) -> bool:
    section = raw_setting(key)
    return isinstance(section, dict) and field in section
