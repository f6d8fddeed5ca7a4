"""DeepFace with seeded stand-in weights: this checks the plumbing, and nothing about accuracy."""

import numpy as np
import pandas as pd
import pytest
import torch

from fairage.core.errors import FairageError
from fairage.data.faces import Faces
from fairage.evaluate import panel
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.judges import BuiltInJudge
from tests.tiny import blob

CLASSES = {"race_model_single_batch": 6, "gender_model_weights": 2, "age_model_weights": 101}


@pytest.fixture
def weights_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    monkeypatch.setenv("DEEPFACE_BACKEND_ENGINE", "pytorch")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from deepface.commons import weight_utils
    from deepface.modules import modeling

    def offline(url):
        raise ConnectionError("tests download nothing")

    monkeypatch.setattr(weight_utils, "ensure_source_is_reachable", offline)
    folder = tmp_path / ".deepface/weights"
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    vars(modeling).pop("cached_models", None)
    for file in folder.iterdir():  # 0.5 GB each
        file.unlink()


def test_missing_weights_stop_with_the_file_and_the_way_out(weights_folder):
    with pytest.raises(FairageError, match=r"race_model_single_batch\.pth.*deepface: false"):
        DeepFaceJudge()


def test_it_agrees_with_deepface_analyze_and_judges_beside_the_built_in(
    weights_folder, parts, monkeypatch
):
    from deepface import DeepFace
    from deepface.models.demography.pytorch.TorchDemography import VggFaceClassifier

    torch.manual_seed(0)
    network = VggFaceClassifier(2)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    for name, classes in CLASSES.items():
        network.predictions = torch.nn.Conv2d(4096, classes, 1)
        torch.save(network.state_dict(), weights_folder / f"{name}.pth")

    pixels = np.stack([blob(seed, 64) for seed in range(2)])
    judge = DeepFaceJudge()
    race, gender, _ = judge.probabilities(pixels)
    monkeypatch.setattr(panel, "faces_found", lambda faces: np.ones(len(faces), bool))
    both = panel.judges(BuiltInJudge(parts.teacher), deepface=True)
    observed = panel.observe(Faces(pd.DataFrame(index=range(2)), pixels), both)
    assert observed["judge"].tolist() == ["built-in"] * 2 + ["deepface"] * 2
    for row, face in enumerate(pixels):
        (theirs,) = DeepFace.analyze(
            face[:, :, ::-1], ("race", "gender", "age"), detector_backend="skip", silent=True
        )
        np.testing.assert_allclose(race[row] * 100, list(theirs["race"].values()), atol=0.01)
        np.testing.assert_allclose(gender[row] * 100, list(theirs["gender"].values()), atol=0.01)
        ours = observed.iloc[2 + row]
        merged = {"middle eastern": "other", "latino hispanic": "other"}
        assert ours["judged_race"] == merged.get(theirs["dominant_race"], theirs["dominant_race"])
        assert (
            ours["judged_gender"] == {"Man": "male", "Woman": "female"}[theirs["dominant_gender"]]
        )
        assert int(ours["judged_age"]) == theirs["age"]
