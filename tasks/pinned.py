"""Frozen parts that a preset takes from a file, as they are or to adapt them."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairage.core.errors import FairageError
from fairage.core.settings import Settings
from fairage.core.storage import atomic, file_sha256
from fairage.core.tensors import TRAINING_HASHES, read_about
from fairage.training.schedule import Schedule
from tasks import paths
from tasks.stage import in_preset, raw_setting, setting


@dataclass(frozen=True, kw_only=True)
class PinnedFile(Settings):
    """The hash is a setting, so new weights rerun the presets that use them, and no others."""

    file: Path
    sha256: str | None = None  # the official files have no published one

    def verify(self) -> None:
        if not self.file.is_file():
            raise FairageError(
                f"{self.file} is missing. docs/official.md says where to get the official files."
                " Restore any other from git."
            )
        if self.sha256 is not None and (found := file_sha256(self.file)) != self.sha256:
            raise FairageError(f"{self.file} has the sha256 {found}, not the one in params.yaml.")

    def install(self, part: str) -> None:
        self.verify()
        with atomic(paths.frozen(part)) as scratch:
            shutil.copyfile(self.file, scratch)


@dataclass(frozen=True, kw_only=True)
class Adapted(Settings):
    start_from: PinnedFile
    schedule: Schedule

    def inherited(self) -> dict[str, Any]:
        """The new model has still seen all that the old one was trained on."""
        about = read_about(self.start_from.file)
        return {key: about[key] for key in about.keys() & {TRAINING_HASHES}}


@dataclass(frozen=True, kw_only=True)
class PinnedAutoencoder(Settings):
    synthesis_file: PinnedFile
    encoder_file: PinnedFile


@dataclass(frozen=True, kw_only=True)
class OfficialAutoencoder(Settings):
    official_generator: PinnedFile
    official_encoder: PinnedFile


def pinned_part(part: str) -> PinnedFile | None:
    key = in_preset(f"pretrain.{part}")
    return setting(key, PinnedFile) if _names(key, "file") else None


def unpinned_part[Trained](part: str, trained: type[Trained]) -> Trained | Adapted:
    key = in_preset(f"pretrain.{part}")
    return setting(key, Adapted) if _names(key, "start_from") else setting(key, trained)


def mapping_settings() -> Schedule | PinnedFile | None:
    """None if the generator's mapping network is to stay as it came."""
    key = in_preset("pretrain.mapping")
    return None if raw_setting(key) is None else pinned_part("mapping") or setting(key, Schedule)


def pinned_autoencoder() -> PinnedAutoencoder | None:
    key = in_preset("pretrain.autoencoder")
    return setting(key, PinnedAutoencoder) if _names(key, "encoder_file") else None


def unpinned_autoencoder[Trained](trained: type[Trained]) -> Trained | OfficialAutoencoder:
    key = in_preset("pretrain.autoencoder")
    official = _names(key, "official_encoder")
    return setting(key, OfficialAutoencoder) if official else setting(key, trained)


def _names(key: str, field: str) -> bool:
    section = raw_setting(key)
    return isinstance(section, dict) and field in section
