"""Stage: the generator's mapping network, which completes it."""

from fairage.data.faces import Faces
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
    store, synthesis, encoder = (
        paths.store("real"),
        paths.frozen("synthesis"),
        paths.frozen("encoder"),
    )
    with checkpoint_for("mapping", settings, [store, synthesis, encoder]) as checkpoint:
        generator = load_model(synthesis, Generator)
        curves = train_mapping(
            Faces.load(store), generator, load_model(encoder, Encoder), settings, checkpoint
        )
        save_model(paths.frozen("generator"), generator, curves=curves)


if __name__ == "__main__":
    run(main)
