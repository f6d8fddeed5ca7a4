"""Stage: the generator's mapping network, which completes it."""

from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.encoder import Encoder
from fairage.models.generator import Generator
from fairage.models.weights import load_model, save_model
from fairage.pretrain.mapping import train_mapping
from fairage.training.loop import Schedule
from tasks import paths
from tasks.pinned import PinnedFile, part_settings
from tasks.resume import checkpoint_for
from tasks.stage import run


def main() -> None:
    settings = part_settings("mapping", Schedule)
    if isinstance(settings, PinnedFile):
        settings.install("generator")
        return
    store = paths.store("real")
    files = {part: paths.frozen(part) for part in ("synthesis", "encoder", "teacher")}
    generator = load_model(files["synthesis"], Generator)
    encoder, teacher = (
        load_model(files["encoder"], Encoder),
        load_model(files["teacher"], Classifier),
    )
    with checkpoint_for("mapping", settings, [store, *files.values()]) as checkpoint:
        curves = train_mapping(Faces.load(store), generator, encoder, teacher, settings, checkpoint)
        save_model(paths.frozen("generator"), generator, curves=curves)


if __name__ == "__main__":
    run(main)
