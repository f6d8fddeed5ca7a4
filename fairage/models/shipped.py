"""The models that come with the package."""

from fairage.core.shipped import shipped_file
from fairage.models.weights import Model, load_model


def shipped_model(name: str, kind: type[Model]) -> Model:
    return load_model(shipped_file(name), kind)
