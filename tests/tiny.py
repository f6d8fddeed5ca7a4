"""Small inputs and random networks. They prove plumbing, never quality."""

import functools
import io
import tempfile
import zipfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image

from fairage.core.device import best_device
from fairage.core.labels import GENDERS, RACES, age_band
from fairage.data.faces import Faces
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.data.splits import SplitSettings
from fairage.models.backbone import Backbone
from fairage.models.classifier import Classifier, ClassifierShape
from fairage.models.encoder import Encoder, EncoderShape, TrunkShape
from fairage.models.generator import Generator, GeneratorShape
from fairage.models.guide import Guide
from fairage.train.likeness import ProxyLikeness
from fairage.train.losses import LossWeights
from fairage.train.recipe import FrozenParts
from fairage.train.settings import TrainSettings
from fairage.train.teachers import built_in_teacher
from fairage.training.schedule import Schedule

ROOT = Path(__file__).parent.parent
DEMO_FACES = ROOT / "fairage/shipped/demo_faces.zip"
VERSION = version("fairage")
SIZE = 32
_CACHES = tempfile.TemporaryDirectory()
SPLIT = SplitSettings(validation=0.2, test=0.2, seed=0)
INGEST = IngestSettings(size=SIZE, split=SPLIT, crop="utkface")  # a blob shows no face to align
GENERATOR = GeneratorShape(
    channels=(24, 24, 8, 8), style_dim=24, mapping_layers=2, conditional=True
)
TRUNK = TrunkShape(widths=(8, 24), depths=(1, 1), stem_stride=2, head="pooled")
SCHEDULE = Schedule(steps=6, batch_size=4, learning_rate=0.002, seed=0)
WEIGHTS = LossWeights(
    pixel=0.25, pixel_crop=1, perceptual=0.1, perceptual_crop=0.6,
    identity=0.1, w_norm=0.005, aging=5, cycle=1, aging_absolute=1, tone=2, realism=0.1,
    aging_classes=0.5, brow=1,
)  # fmt: skip
TRAIN = TrainSettings(weights=WEIGHTS, oldest_target=100, validation_faces=4, schedule=SCHEDULE)


def blob(seed, size=SIZE):
    """A smooth random picture, unlike that of any other seed."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((size, size), Image.Resampling.BICUBIC)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def write_blobs(folder, seeds):
    folder.mkdir(exist_ok=True)
    for seed in seeds:
        blob(seed).save(folder / f"{seed % 90}_{seed % 2}_{seed % 5}_{seed}.png")


def read(*sources, settings=INGEST, **options):
    """Ingest with a cache of its own."""
    return ingest(sources, settings, Path(tempfile.mkdtemp(dir=_CACHES.name)), **options)


def pixels_of(dataset):
    return dataset.faces().pixels


def reasons_of(dataset):
    return dict(zip(dataset.rejected["file"], dataset.rejected["reason"], strict=True))


@functools.cache
def demo_faces():
    """The bundled generated faces, by file name."""
    with zipfile.ZipFile(DEMO_FACES) as archive:
        return {Path(n).name: Image.open(io.BytesIO(archive.read(n))) for n in archive.namelist()}


def labelled_faces(count):
    random = np.random.default_rng(0)
    ages = random.integers(0, 90, count)
    hashes = [random.bytes(32).hex() for _ in range(count)]
    table = pd.DataFrame(
        {
            "file": [f"{row}.png" for row in range(count)],
            "age": ages,
            "age_band": age_band(ages),
            "gender": random.choice(GENDERS, count),
            "race": random.choice(RACES, count),
            "sha256": hashes,
            "person": [sha256[:16] for sha256 in hashes],
            "split": random.choice(["train", "validation", "test"], count, p=[0.6, 0.2, 0.2]),
            "synthetic": False,
        }
    )
    return Faces(table, np.stack([np.asarray(blob(seed)) for seed in range(count)]))


@dataclass(frozen=True)
class TinyParts(FrozenParts):
    teacher: Classifier | None = None


def frozen_parts():
    torch.manual_seed(0)
    shape = EncoderShape(trunk=TRUNK, size=SIZE, rows=GENERATOR.rows, style_dim=24)
    classifiers = [Classifier(ClassifierShape(architecture="plain", size=SIZE)) for _ in range(2)]
    for classifier in classifiers:  # random weights see all faces alike until these are set
        classifier(torch.rand(16, 3, SIZE, SIZE) * 2 - 1)
        for layer in classifier.modules():
            if isinstance(layer, torch.nn.modules.batchnorm._BatchNorm):
                layer.running_var.fill_(0.1)
    networks = [Generator(GENERATOR), Encoder(shape), *classifiers, Backbone()]
    generator, encoder, teacher, selector, backbone = (
        n.to(best_device()).eval().requires_grad_(False) for n in networks
    )
    teachers = [built_in_teacher(teacher, "utkface")]
    return TinyParts(
        generator,
        encoder,
        teachers,
        selector,
        ProxyLikeness(backbone),
        None,
        Guide(teacher, "utkface"),
        teacher,
    )
