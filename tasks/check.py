"""Stage: find a bad setting or a missing model now, not an hour into the run."""

import re
from typing import get_args

from fairage.balance.top_up import TopUpSettings
from fairage.contest.settings import ContestSettings
from fairage.core.errors import FairageError
from fairage.core.frames import CLASSIFIED_SIDE, OWN_FRAME
from fairage.core.storage import write_json
from fairage.core.tensors import read_about
from fairage.data import people
from fairage.data.embeddings import Recogniser
from fairage.data.files import is_label_table
from fairage.data.settings import IngestSettings
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.identity import IdentityModel
from fairage.evaluate.judges import DEEPFACE
from fairage.evaluate.panel import EvaluateSettings
from fairage.lifespan.aging import LifespanSettings
from fairage.models.backbone import backbone_file, convnext_file
from fairage.pretrain.autoencoder import AutoencoderSettings
from fairage.pretrain.classifier import ClassifierSettings, Role
from fairage.profile.settings import ProfileSettings
from fairage.study.settings import StudySettings
from fairage.train.settings import ArmSettings
from tasks import paths, pinned
from tasks.arm import TrainSection, deepface_networks
from tasks.cluster import cluster_settings
from tasks.reporting import ReportSettings, registry_settings, report_settings
from tasks.stage import (
    TOP_LEVEL,
    in_preset,
    optional_section,
    params,
    raw_section,
    raw_setting,
    run,
    setting,
    sources,
)

SECTIONS = {
    "ingest": IngestSettings,
    "balance": TopUpSettings,
    "train": TrainSection,
    "lifespan": LifespanSettings,
    "evaluate": EvaluateSettings,
}
OPTIONAL_SECTIONS = {
    "profile": ProfileSettings,
    "report": ReportSettings,
    "study": StudySettings,
    "balance_study": ContestSettings,
}
ROLES = get_args(Role)

ClassifierPart = ClassifierSettings | pinned.PinnedFile | pinned.Adapted


def main() -> None:
    check_settings()
    check_files()
    _check_outside_models()
    write_json(paths.CHECKED, {})  # always the same, so that passing again reruns nothing
    write_json(paths.WATCHED / "_none.json", {})  # ingest depends on this folder, so it must exist
    for name in OPTIONAL_SECTIONS:  # a stage cannot depend on a key that may be absent
        write_json(paths.SECTIONS / f"{name}.json", {"settings": raw_section(name)})
    write_json(paths.TAUGHT, {"arms": judges_that_taught()})


def check_settings() -> None:
    _only_keys("the top level", params(), TOP_LEVEL)
    preset = f"presets.{raw_setting('preset')}"
    _only_keys(preset, raw_setting(preset), {"pretrain", "registry", *SECTIONS, *OPTIONAL_SECTIONS})
    pretrain = in_preset("pretrain")
    _only_keys(pretrain, raw_setting(pretrain), {"autoencoder", "mapping", *ROLES})
    for section, kind in SECTIONS.items():
        setting(in_preset(section), kind)
    for section, optional_kind in OPTIONAL_SECTIONS.items():
        optional_section(section, optional_kind)
    cluster_settings()
    registry_settings()
    if all(map(is_label_table, sources())):  # DVC would not see its images change
        raise FairageError("`source` is a label table. Name the folder of its images instead.")
    arms = setting("arms", dict[str, ArmSettings])
    for what, names in (("arm", arms), ("source", params().get("more_sources", ()))):
        for name in names:
            if not re.fullmatch(r"[a-z][a-z0-9_]*", str(name)):
                raise FairageError(
                    f"Name the {what} {name!r} with lower-case letters, digits and _."
                )
    report = report_settings()
    if strays := set(report.limits.models) - set(arms):
        raise FairageError(f"The report's limits name {min(strays)!r}, which is no arm.")
    study = optional_section("study", StudySettings)
    if (
        study
        and setting(in_preset("evaluate.deepface"), bool)
        and _taught_by_deepface() - {"expression"}
    ):
        raise FairageError(
            "In a study, DeepFace cannot both teach and judge. Set `deepface: false`."
        )
    if (
        pinned.mapping_settings() is None
        and setting(in_preset("balance"), TopUpSettings).faces_per_cell
    ):
        raise FairageError(
            "With no `mapping`, faces cannot be drawn by label. Set `faces_per_cell: 0`."
        )


def check_files() -> None:
    ingest = setting(in_preset("ingest"), IngestSettings)
    classifiers = {role: _classifier(role) for role in ROLES}
    autoencoder: object = pinned.pinned_autoencoder()
    autoencoder = autoencoder or pinned.unpinned_autoencoder(AutoencoderSettings)
    mapping = pinned.mapping_settings()
    candidates = [*vars(autoencoder).values(), mapping, *map(_start_of, classifiers.values())]
    files = [file for file in candidates if isinstance(file, pinned.PinnedFile)]
    for file in (*files, *setting(in_preset("train"), TrainSection).files.given()):
        file.verify()
    classified = ingest.size if ingest.frame == OWN_FRAME else CLASSIFIED_SIDE
    for file in (file for file in files if file.file.suffix == ".safetensors"):
        about = read_about(file.file)
        size = classified if about["kind"] == "Classifier" else ingest.size
        if about["shape"].get("size", size) != size:
            raise FairageError(f"{file.file} was not trained at ingest's size, {size}.")
    if ingest.own_races and any(
        isinstance(p, pinned.PinnedFile) for p in (mapping, *classifiers.values())
    ):
        raise FairageError(
            "With `own_races`, the classifiers and the mapping must be trained or adapted."
        )
    teacher, judge = (_architectures(classifiers[role]) for role in ("teacher", "judge"))
    if shared := teacher & judge:
        raise FairageError(f"The teacher and the judge are both {min(shared)}. They must differ.")


def _check_outside_models() -> None:
    if setting(in_preset("train"), TrainSection).files.lpips is None:
        backbone_file(setting("backbone", str))
    for part in map(_classifier, ROLES):
        for network in (part, part.second) if isinstance(part, ClassifierSettings) else ():
            if network and network.architecture == "convnext":
                convnext_file(network.convnext)
    deepface_networks(_taught_by_deepface())
    evaluate = setting(in_preset("evaluate"), EvaluateSettings)
    if evaluate.deepface:
        DeepFaceJudge()
    if evaluate.identity_people_per_group:
        IdentityModel(evaluate.identity_model)
    if setting(in_preset("ingest"), IngestSettings).find_people:
        Recogniser(people.OPT_OUT)


def judges_that_taught() -> dict[str, list[str]]:
    """Per arm. Expression does not count: no judge is asked about it."""
    train, arms = setting(in_preset("train"), TrainSection), setting("arms", dict[str, ArmSettings])
    lessons = {name: train.lessons(arm).get("deepface", set()) for name, arm in arms.items()}
    return {name: [DEEPFACE] if own - {"expression"} else [] for name, own in lessons.items()}


def _taught_by_deepface() -> set[str]:
    train = setting(in_preset("train"), TrainSection)
    study = optional_section("study", StudySettings)
    arms = [*setting("arms", dict[str, ArmSettings]).values()]
    arms += [run.arm for run in study.runs()] if study else []
    return {attribute for arm in arms for attribute in train.lessons(arm).get("deepface", ())}


def _classifier(role: str) -> ClassifierPart:
    return pinned.pinned_part(role) or pinned.unpinned_part(role, ClassifierSettings)


def _start_of(part: ClassifierPart) -> ClassifierSettings | pinned.PinnedFile:
    return part.start_from if isinstance(part, pinned.Adapted) else part


def _architectures(part: ClassifierPart) -> set[str]:
    start = _start_of(part)
    if isinstance(start, ClassifierSettings):
        return {network.architecture for network in (start, start.second) if network}
    shape = read_about(start.file)["shape"]
    return {shape["architecture"], shape.get("second") or shape["architecture"]}


def _only_keys(place: str, section: dict[str, object], known: set[str]) -> None:
    if unknown := sorted(set(section) - known):
        raise FairageError(
            f"Unknown key {unknown[0]!r} at {place} of params.yaml. Known: {sorted(known)}."
        )


if __name__ == "__main__":
    run(main)
