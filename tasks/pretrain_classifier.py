"""Stage: the teacher, the selector or the judge."""

from fairage.data.faces import Faces
from fairage.models.weights import save_model
from fairage.pretrain.classifier import ClassifierSettings, Role, train_classifier
from tasks import paths
from tasks.pinned import PinnedFile, part_settings
from tasks.resume import checkpoint_for
from tasks.stage import run, setting


def main(role: Role) -> None:
    settings = part_settings(role, ClassifierSettings)
    if isinstance(settings, PinnedFile):
        settings.install(role)
        return
    store, backbone = paths.store("real"), setting("backbone", str)
    with checkpoint_for(role, (settings, backbone), [store]) as checkpoint:
        model, curves = train_classifier(Faces.load(store), role, settings, backbone, checkpoint)
        save_model(paths.frozen(role), model, curves=curves)


if __name__ == "__main__":
    run(main)
