"""When the alias `champion` moves."""

import numpy as np
import pytest

from fairage.core.shipped import shipped_file
from fairage.data.faces import Faces
from fairage.evaluate.trial import Trial, trial_faces
from fairage.fairness.limits import Limits
from fairage.lifespan.aging import LifespanSettings
from fairage.models.classifier import Classifier
from fairage.models.sam import Sam
from fairage.models.shipped import shipped_model
from tests import tiny

ROOMY = Limits(age_error=12)


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faces")
    for name, face in list(tiny.demo_faces().items())[::6]:
        face.save(folder / name)
    dataset = tiny.read(folder, settings=tiny.IngestSettings(split=tiny.SPLIT))
    return Faces(dataset.manifest, tiny.pixels_of(dataset))


@pytest.fixture(scope="module")
def trial(real):
    faces = trial_faces(real, LifespanSettings(ages=(5, 65), people_per_group=8))
    assert set(faces.table["split"]) == {"validation"}
    return Trial(faces, shipped_model("selector", Classifier))


@pytest.fixture(scope="module")
def pairs(trial):
    frozen = shipped_file("encoder"), shipped_file("generator")
    return {arm: trial.pairs(Sam.load(shipped_file(arm), *frozen)) for arm in ("baseline", "fair")}


def test_only_a_clear_gain_takes_the_title(trial, pairs):
    fair, baseline = pairs["fair"], pairs["baseline"]
    assert trial.decide(baseline, None, ROOMY).wins
    assert trial.decide(fair, baseline, ROOMY).wins
    assert not trial.decide(baseline, fair, ROOMY).wins
    assert not trial.decide(fair, fair, ROOMY).wins
    right = baseline["race"].ne("white") & baseline["race"].eq(baseline["source_judged_race"])
    one = np.flatnonzero(right & baseline["judged_race"].ne(baseline["race"]))[0]
    slightly_better = baseline.copy()
    slightly_better.loc[one, "judged_race"] = baseline.loc[one, "race"]
    decision = trial.decide(slightly_better, baseline, ROOMY)
    assert not decision.wins and "is -" in decision.reason


def test_a_model_that_ages_no_one_does_not_win_by_its_drift(trial, pairs):
    idle = pairs["fair"].assign(
        judged_race=lambda t: t["source_judged_race"], judged_age=lambda t: t["source_judged_age"]
    )
    assert trial.decide(idle, pairs["baseline"], Limits(age_error=100)).wins
    for holder in (pairs["baseline"], None):
        decision = trial.decide(idle, holder, ROOMY)
        assert not decision.wins and "age error" in decision.reason


def test_data_that_trains_on_the_frozen_faces_is_barred(trial, real):
    assert trial.bars(real) is None
    assert "trained on people" in trial.bars(Faces(real.table.assign(split="train"), real.pixels))
    assert "another size" in trial.bars(Faces(real.table, real.pixels[:, ::2, ::2]))
