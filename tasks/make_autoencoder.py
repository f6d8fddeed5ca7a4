"""Train an autoencoder that the preset does not pin, or convert the official one."""

from fairage.data.faces import Faces
from fairage.models import official
from fairage.models.backbone import frozen_backbone
from fairage.models.weights import save_model
from fairage.pretrain.autoencoder import AutoencoderSettings, train_autoencoder
from fairage.training.ranks import is_lead
from tasks import paths
from tasks.pinned import OfficialAutoencoder, unpinned_autoencoder
from tasks.resume import checkpoint_for
from tasks.stage import setting
from tasks.torchrun import on_ranks


def make_autoencoder() -> None:
    match unpinned_autoencoder(AutoencoderSettings):
        case OfficialAutoencoder() as files:
            generator = official.load_generator(files.official_generator.file)
            save_model(paths.frozen("synthesis"), generator, exact=True)
            encoder = official.load_inversion_encoder(files.official_encoder.file)
            save_model(paths.frozen("encoder"), encoder, exact=True)
        case AutoencoderSettings() as settings:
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
