"""Train a mapping network that the preset does not pin."""

import torch

from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model, save_model
from fairage.pretrain.mapping import train_mapping
from fairage.training.schedule import Schedule
from tasks import paths
from tasks.resume import checkpoint_for


def make_mapping(settings: Schedule) -> None:
    store = paths.store("real")
    files = {part: paths.frozen(part) for part in ("synthesis", "encoder", "teacher")}
    faces = Faces.load(store)
    torch.manual_seed(settings.seed)
    generator = load_model(files["synthesis"], Generator).for_races(faces.races)
    encoder = load_model(files["encoder"], Encoder)
    teacher = load_model(files["teacher"], Classifier)
    with checkpoint_for("mapping", settings, [store, *files.values()]) as checkpoint:
        curves = train_mapping(faces, generator, encoder, teacher, settings, checkpoint)
        save_model(paths.frozen("generator"), generator, curves=curves)
