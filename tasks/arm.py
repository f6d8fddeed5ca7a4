"""Gather an arm's frozen parts from the workspace and from outside, and train it."""

from dataclasses import dataclass, field
from pathlib import Path

from fairage.core.errors import FairageError
from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.models import official
from fairage.models.backbone import frozen_backbone
from fairage.models.classifier import Classifier
from fairage.models.deepface_networks import DeepFaceNetwork
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.guide import Guide
from fairage.models.weights import load_model, save_model
from fairage.train import teachers
from fairage.train.likeness import Likeness, OfficialLikeness, ProxyLikeness
from fairage.train.recipe import FrozenParts, train_arm
from fairage.train.settings import ArmSettings, TrainSettings
from fairage.training.ranks import is_lead
from tasks import paths
from tasks.pinned import PinnedFile
from tasks.resume import checkpoint_for
from tasks.stage import setting

FROZEN = ("synthesis", "encoder", "teacher", "selector")


@dataclass(frozen=True, kw_only=True)
class TrainFiles(Settings):
    arcface: PinnedFile | None = None
    alexnet: PinnedFile | None = None
    lpips: PinnedFile | None = None
    dex: PinnedFile | None = None
    start_from: PinnedFile | None = None  # an age encoder of fairage's, or the official SAM

    def __post_init__(self) -> None:
        if len({file is None for file in (self.arcface, self.alexnet, self.lpips)}) > 1:
            raise ValueError("give arcface, alexnet and lpips together, or none of them")

    def given(self) -> list[PinnedFile]:
        return [file for file in vars(self).values() if file]


@dataclass(frozen=True, kw_only=True)
class TrainSection(TrainSettings):
    files: TrainFiles = field(default_factory=TrainFiles)

    def __post_init__(self) -> None:
        super().__post_init__()
        if "dex" in self.teachers.get("age", ()) and self.files.dex is None:
            raise ValueError("the teacher dex needs files.dex")


def arm_inputs(arm: ArmSettings, section: TrainSection) -> list[Path]:
    outside = [pinned.file for pinned in section.files.given()]
    return [paths.store(arm.data), *map(paths.frozen, FROZEN), *outside]


def train_and_save(
    arm: ArmSettings, section: TrainSection, out: Path, start: Path | None = None, **about: str
) -> None:
    """`start` is an age encoder to fine-tune, in place of the section's."""
    backbone, files = setting("backbone", str), section.files
    start = start or (files.start_from.file if files.start_from else None)
    faces = Faces.load(paths.store(arm.data))
    built_in = load_model(paths.frozen("teacher"), Classifier)
    parts = FrozenParts(
        load_model(paths.frozen("synthesis"), Generator),
        load_model(paths.frozen("encoder"), Encoder),
        _teachers(arm, section, built_in, faces.frame),
        load_model(paths.frozen("selector"), Classifier),
        _likeness(files, backbone),
        _age_encoder(start) if start else None,
        Guide(built_in, faces.frame),
    )
    if parts.encoder.shape.size != faces.size:
        raise FairageError(
            f"The encoder takes {parts.encoder.shape.size} pixels: set ingest's size to that."
        )
    inputs = [*arm_inputs(arm, section), *filter(None, [start])]
    with checkpoint_for(out.stem, (section, arm, backbone), inputs) as checkpoint:
        sam, curves = train_arm(faces, parts, section, arm, checkpoint)
        if not is_lead():
            return
        # Rounding to float16 would undo a fine-tuning's smallest steps.
        save_model(
            out,
            sam.encoder,
            exact=start is not None,
            carry_detail=arm.carry_detail,
            frame=faces.frame,
            parts=sam.parts_fingerprint(),
            curves=curves,
            **about,
        )


def deepface_networks(attributes: set[str]) -> list[DeepFaceNetwork]:
    opt_out = "other `teachers` under train, and no weight on expression"
    return [DeepFaceNetwork(attribute, opt_out) for attribute in sorted(attributes)]


def _teachers(
    arm: ArmSettings, section: TrainSection, classifier: Classifier, frame: str
) -> list[teachers.Teacher]:
    lessons = section.lessons(arm)
    found = list(map(teachers.deepface_teacher, deepface_networks(lessons.get("deepface", set()))))
    if "built_in" in lessons:
        built_in = teachers.built_in_teacher(classifier, frame)
        found.append(teachers.teaching(built_in, lessons["built_in"]))
    if "dex" in lessons and section.files.dex:
        found.append(teachers.dex_teacher(official.load_dex(section.files.dex.file)))
    return found


def _likeness(files: TrainFiles, backbone: str) -> Likeness:
    if files.arcface and files.alexnet and files.lpips:
        lpips = official.load_lpips(files.alexnet.file, files.lpips.file)
        return OfficialLikeness(lpips, official.load_arcface(files.arcface.file))
    return ProxyLikeness(frozen_backbone(backbone))


def _age_encoder(file: Path) -> Encoder:
    own = file.suffix == ".safetensors"
    return load_model(file, Encoder) if own else official.load_sam(file).encoder
