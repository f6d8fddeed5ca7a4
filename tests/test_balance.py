import numpy as np
import pandas as pd

from fairage.balance import top_up as balancing
from fairage.balance.draw import confirmed, draw_faces
from fairage.core.labels import GENDERS, RACES, age_band
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator
from fairage.models.weights import load_model
from tests.tiny import ROOT

SETTINGS = balancing.TopUpSettings(faces_per_cell=3, truncation=0.8, seed=0)


def test_thin_cells_are_filled_and_unconvincing_ones_reported(faces, parts, monkeypatch):
    monkeypatch.setattr(balancing, "confirmed", lambda f, _: np.array(f.table["race"] != "other"))
    balanced, cells = balancing.top_up(faces, parts.generator, parts.teacher, SETTINGS)

    pd.testing.assert_frame_equal(balanced.table[: len(faces)], faces.table)
    added = balanced.table[len(faces) :]
    assert added["synthetic"].all() and set(added["split"]) == {"train"}
    assert (age_band(added["age"]) == added["age_band"]).all()
    training = balanced.split("train").table
    for cell in cells.itertuples():
        found = training.query("race == @cell.race & gender == @cell.gender")
        count = (found["age_band"] == cell.age_band).sum()
        assert count == (cell.real if cell.race == "other" else max(cell.real, 3))
        assert (cell.synthetic, cell.short) == (count - cell.real, max(3 - count, 0))


def test_a_seed_names_a_face_whatever_its_batch(parts):
    wanted = pd.DataFrame({"race": "asian", "gender": "male", "age": 30, "seed": range(70)})
    together = draw_faces(parts.generator, wanted, 0.8).pixels.astype(int)
    alone = draw_faces(parts.generator, wanted[68:69], 0.8).pixels[0]
    assert np.abs(together - alone).mean(axis=(1, 2, 3)).argmin() == 68
    assert np.abs(together[68] - alone).mean() < 1


def test_the_shipped_generator_draws_what_the_shipped_judge_is_asked_to_see():
    generator = load_model(ROOT / "fairage/shipped/generator.safetensors", Generator)
    judge = load_model(ROOT / "fairage/shipped/judge.safetensors", Classifier)
    cells = pd.MultiIndex.from_product(
        [RACES[:4], GENDERS, (8, 30, 65), range(4)], names=["race", "gender", "age", "copy"]
    ).to_frame(index=False)
    drawn = draw_faces(generator, cells.assign(seed=cells.index + 1), 0.8)
    assert confirmed(drawn, judge).mean() > 0.4  # chance is about 0.03
