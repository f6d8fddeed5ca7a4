"""Train or adapt a classifier that the preset does not pin."""

from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model, save_model
from fairage.pretrain.classifier import ClassifierSettings, Role, adapt_classifier, train_classifier
from fairage.training.ranks import is_lead
from tasks import paths
from tasks.pinned import Adapted, unpinned_part
from tasks.resume import checkpoint_for
from tasks.stage import setting
from tasks.torchrun import on_ranks


def make_classifier(role: Role) -> None:
    settings = unpinned_part(role, ClassifierSettings)
    on_ranks(lambda: _train(role, settings))


def _train(role: Role, settings: ClassifierSettings | Adapted) -> None:
    store, backbone = paths.store("real"), setting("backbone", str)
    with checkpoint_for(role, (settings, backbone), [store]) as checkpoint:
        faces, inherited = in_own_frame(Faces.load(store)), {}
        if isinstance(settings, Adapted):
            start = load_model(settings.start_from.file, Classifier)
            inherited = settings.inherited()
            model, curves = adapt_classifier(faces, role, start, settings.schedule, checkpoint)
        else:
            model, curves = train_classifier(faces, role, settings, backbone, checkpoint)
        if is_lead():
            save_model(paths.frozen(role), model, curves=curves, **inherited)
