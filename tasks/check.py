"""Stage: find a bad setting or a missing model now, not an hour into the run."""

import re
from dataclasses import asdict
from typing import get_args

from fairage.balance.top_up import BalanceSettings
from fairage.core.errors import FairageError
from fairage.core.storage import write_json
from fairage.core.tensors import read_tensors
from fairage.data.embeddings import Recogniser
from fairage.data.files import is_label_table
from fairage.data.people import OPT_OUT as NO_PEOPLE
from fairage.data.settings import IngestSettings
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.identity import OPT_OUT as NO_IDENTITY
from fairage.evaluate.panel import EvaluateSettings
from fairage.lifespan.aging import LifespanSettings
from fairage.models.backbone import backbone_file
from fairage.pretrain.autoencoder import AutoencoderSettings
from fairage.pretrain.classifier import ClassifierSettings, Role
from fairage.profile.settings import ProfileSettings
from fairage.train.recipe import ArmSettings, TrainSettings
from fairage.training.loop import Schedule
from tasks import paths
from tasks.pinned import PinnedAutoencoder, PinnedFile, autoencoder_settings, part_settings
from tasks.stage import in_preset, params, raw_setting, run, setting, sources

TOP_LEVEL = {"preset", "source", "more_sources", "backbone", "arms", "presets"}
SECTIONS = {
    "ingest": IngestSettings,
    "balance": BalanceSettings,
    "train": TrainSettings,
    "lifespan": LifespanSettings,
    "evaluate": EvaluateSettings,
}
ROLES = get_args(Role)


def main() -> None:
    check_settings()
    backbone_file(setting("backbone", str))
    evaluate = setting(in_preset("evaluate"), EvaluateSettings)
    if evaluate.deepface:
        DeepFaceJudge()
    if evaluate.identity_people_per_group:
        Recogniser(NO_IDENTITY)
    if setting(in_preset("ingest"), IngestSettings).find_people:
        Recogniser(NO_PEOPLE)
    write_json(paths.CHECKED, {})  # always the same, so that passing again reruns nothing
    write_json(paths.WATCHED / "_none.json", {})  # ingest depends on this folder, so it must exist
    # A stage cannot depend on a key that may be absent, so the profile gets its section as a file.
    write_json(paths.PROFILE_SETTINGS, {"settings": asdict(_profile_settings())})


def _profile_settings() -> ProfileSettings:
    given = "profile" in raw_setting(f"presets.{raw_setting('preset')}")
    return setting(in_preset("profile"), ProfileSettings) if given else ProfileSettings()


def check_settings() -> None:
    _only_keys("the top level", params(), TOP_LEVEL)
    preset = f"presets.{raw_setting('preset')}"
    _only_keys(preset, raw_setting(preset), {"pretrain", "profile", *SECTIONS})
    pretrain = in_preset("pretrain")
    _only_keys(pretrain, raw_setting(pretrain), {"autoencoder", "mapping", *ROLES})
    for section, kind in SECTIONS.items():
        setting(in_preset(section), kind)
    _profile_settings()
    if all(map(is_label_table, sources())):  # DVC would not see its images change
        raise FairageError("`source` is a label table. Name the folder of its images instead.")
    arms = setting("arms", dict[str, ArmSettings])
    for what, names in (("arm", arms), ("source", params().get("more_sources", ()))):
        for name in names:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
                raise FairageError(
                    f"Name the {what} {name!r} with lower-case letters, digits and _."
                )
    _check_frozen_parts(setting(in_preset("ingest"), IngestSettings).size)


def _check_frozen_parts(size: int) -> None:
    classifiers = {role: part_settings(role, ClassifierSettings) for role in ROLES}
    autoencoder = autoencoder_settings(AutoencoderSettings)
    parts = [*classifiers.values(), part_settings("mapping", Schedule)]
    if isinstance(autoencoder, PinnedAutoencoder):
        parts += [autoencoder.synthesis_file, autoencoder.encoder_file]
    for part in parts:
        if isinstance(part, PinnedFile):
            part.verify()
            if read_tensors(part.file)[1]["shape"].get("size", size) != size:
                raise FairageError(f"{part.file} was not trained at ingest's size, {size}.")
    teacher, judge = (_architecture(classifiers[role]) for role in ("teacher", "judge"))
    if teacher == judge:
        raise FairageError(f"The teacher and the judge are both {judge}. They must differ.")


def _architecture(part: ClassifierSettings | PinnedFile) -> str:
    if isinstance(part, PinnedFile):
        return read_tensors(part.file)[1]["shape"]["architecture"]
    return part.architecture


def _only_keys(place: str, section: dict[str, object], known: set[str]) -> None:
    if unknown := sorted(set(section) - known):
        raise FairageError(
            f"Unknown key {unknown[0]!r} at {place} of params.yaml. Known: {sorted(known)}."
        )


if __name__ == "__main__":
    run(main)
