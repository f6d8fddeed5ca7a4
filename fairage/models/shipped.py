"""The models that come with the package."""

from pathlib import Path

from fairage.models.weights import Model, load_model

SHIPPED = Path(__file__).parent.parent / "shipped"


def shipped_model(name: str, kind: type[Model]) -> Model:
    return load_model(SHIPPED / f"{name}.safetensors", kind)
