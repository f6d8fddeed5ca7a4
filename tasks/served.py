"""The code that MLflow stores in each registered model. It may use only the public API."""

import io
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.models import set_model
from mlflow.pyfunc import PythonModel  # type: ignore[attr-defined]
from PIL import Image


class AgingModel(PythonModel):
    _skip_type_hint_validation = True  # the signature says what the table holds

    def load_context(self, context: Any) -> None:
        from fairage.api import Ager, AgeSettings  # slow, and MLflow runs this file at each save

        file = Path(context.artifacts["weights"], "aging.safetensors")
        self.ager = Ager(AgeSettings(models=(file,)))

    def predict(self, context: Any, model_input: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """From `photo`, an image file's bytes, and `age`, to `aged`, a PNG's bytes."""
        aged = []
        for photo, age in zip(model_input["photo"], model_input["age"], strict=True):
            file = io.BytesIO()
            self.ager.open(Image.open(io.BytesIO(photo))).still(int(age)).save(file, "PNG")
            aged.append(file.getvalue())
        return pd.DataFrame({"aged": aged})


set_model(AgingModel())
