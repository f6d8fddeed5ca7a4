"""Stage: the generator's synthesis network and the inversion encoder."""

from fairage.data.faces import Faces
from fairage.models import official
from fairage.models.backbone import frozen_backbone
from fairage.models.weights import save_model
from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.training.ranks import is_lead
from tasks import paths
from tasks.pinned import OfficialAutoencoder, PinnedAutoencoder, autoencoder_settings
from tasks.resume import checkpoint_for
from tasks.stage import run, setting
from tasks.torchrun import on_ranks


def main() -> None:
    settings = autoencoder_settings(AutoencoderSettings)
    if isinstance(settings, PinnedAutoencoder):
        settings.synthesis_file.install("synthesis")
        settings.encoder_file.install("encoder")
        return
    if isinstance(settings, OfficialAutoencoder):
        generator = official.load_generator(settings.official_generator.file)
        save_model(paths.frozen("synthesis"), generator, exact=True)
        encoder = official.load_inversion_encoder(settings.official_encoder.file)
        save_model(paths.frozen("encoder"), encoder, exact=True)
        return
    on_ranks(lambda: _train(settings))


def _train(settings: AutoencoderSettings) -> None:
    store, backbone = paths.store("real"), setting("backbone", str)
    with checkpoint_for("autoencoder", (settings, backbone), [store]) as checkpoint:
        generator, encoder, curves = train_autoencoder(
            Faces.load(store), settings, frozen_backbone(backbone), checkpoint
        )
        if is_lead():
            save_model(paths.frozen("synthesis"), generator)
            save_model(paths.frozen("encoder"), encoder, curves=curves)


if __name__ == "__main__":
    run(main)
