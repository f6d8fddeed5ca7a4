"""Stage: the generator's mapping network, which completes it."""

import torch

from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model, save_model
from fairage.pretrain.mapping import train_mapping
from tasks import paths
from tasks.pinned import PinnedFile, mapping_settings
from tasks.resume import checkpoint_for
from tasks.stage import run


def main() -> None:
    settings = mapping_settings() or PinnedFile(file=paths.frozen("synthesis"))
    if isinstance(settings, PinnedFile):
        settings.install("generator")
        return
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


if __name__ == "__main__":
    run(main)
