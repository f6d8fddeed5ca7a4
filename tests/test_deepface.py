"""DeepFace with seeded stand-in weights: this checks the plumbing, and nothing about accuracy."""

import numpy as np
import pandas as pd
import pytest

from fairage.core.device import best_device, to_images
from fairage.core.errors import FairageError
from fairage.core.labels import RACES
from fairage.data.faces import Faces
from fairage.evaluate import panel
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.judges import BuiltInJudge
from fairage.models.deepface_networks import DeepFaceNetwork
from fairage.train.teachers import deepface_teacher
from tests import stand_ins
from tests.tiny import blob


def test_missing_weights_stop_with_the_file_and_the_way_out(deepface_folder):
    with pytest.raises(FairageError, match=r"race_model_single_batch\.pth.*deepface: false"):
        DeepFaceJudge()


def test_it_agrees_with_deepface_analyze_and_judges_beside_the_built_in(
    deepface_folder, parts, monkeypatch
):
    from deepface import DeepFace

    stand_ins.write_deepface(deepface_folder)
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


@pytest.mark.parametrize("side", [64, 55])  # at 55, DeepFace's resizing leaves a black edge
def test_as_a_teacher_it_gives_deepfaces_own_verdicts_and_a_gradient(deepface_folder, side):
    from deepface import DeepFace

    stand_ins.write_deepface(deepface_folder, ["race_model_single_batch"])
    face = np.asarray(blob(0, side))
    (theirs,) = DeepFace.analyze(
        face[:, :, ::-1], ("race", "emotion"), detector_backend="skip", silent=True
    )
    races = theirs["race"] | {
        "other": theirs["race"]["middle eastern"] + theirs["race"]["latino hispanic"]
    }
    for attribute, expected in (
        ("race", {r: races[r] for r in RACES}),
        ("expression", theirs["emotion"]),
    ):
        images = to_images(face[None], best_device()).requires_grad_()
        (opinion,) = deepface_teacher(DeepFaceNetwork(attribute, ""))(images)
        assert opinion.classes == tuple(expected)
        chances = opinion.logits.softmax(dim=1)[0]
        np.testing.assert_allclose(
            chances.detach().cpu(), np.array([*expected.values()]) / 100, atol=1e-4
        )
        chances[0].log().backward()
        assert images.grad.abs().sum() > 0
