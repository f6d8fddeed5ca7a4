"""The models that come with the package."""

from torch import nn

from fairage.core.shipped import shipped_file
from fairage.models.weights import load_model


def shipped_model[Model: nn.Module](name: str, kind: type[Model]) -> Model:
    return load_model(shipped_file(name), kind)
