"""`fairage balance`, on generated faces."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairage.api import BalanceSettings, FairageError, balance
from fairage.balance import plan
from fairage.balance.draw import read_labels
from fairage.balance.fill import fill
from fairage.cli import main
from fairage.core.labels import GENDERS, RACES
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model
from tests import tiny


def dataset(folder, step=16, races=RACES, labelled=True, **more):
    """With a label table, as most users have."""
    folder.mkdir()
    rows = []
    for number, (name, face) in enumerate(list(tiny.demo_faces().items())[::step]):
        age, gender, race = map(int, name.split("_")[:3])
        face.save(folder / f"face{number}.png")
        rows.append(
            {
                "file": f"face{number}.png",
                "age": age,
                "gender": GENDERS[gender],
                "race": races[race],
            }
        )
    if labelled:
        pd.DataFrame(rows).assign(**more).to_csv(folder / "labels.csv", index=False)
    return folder


def test_it_writes_equal_groups_that_a_judge_and_fairage_itself_can_read(tmp_path, capsys):
    source, out = dataset(tmp_path / "faces"), tmp_path / "out"
    main(["balance", str(source), "--out", str(out)])
    assert "by the shipped generator" in capsys.readouterr().out
    labels, given = pd.read_csv(out / "labels.csv"), pd.read_csv(source / "labels.csv")
    assert list(labels)[:5] == ["file", "age", "gender", "race", "synthetic"]
    assert (
        labels.groupby(["race", "gender"]).size().tolist()
        == [given.groupby(["race", "gender"]).size().max()] * 10
    )
    real = labels[~labels["synthetic"]].set_index("source_file").loc[given["file"]]
    assert (
        real[["age", "gender", "race"]].to_numpy().tolist() == given.iloc[:, 1:].to_numpy().tolist()
    )
    assert np.array_equal(
        Image.open(out / real["file"].iloc[0]), Image.open(source / given["file"][0])
    )
    added = labels[labels["synthetic"] & (labels["race"] != "other")].reset_index()
    judged = read_labels(
        np.stack([Image.open(out / f) for f in added["file"]]), shipped_model("judge", Classifier)
    )
    assert (judged["race"] == added["race"]).mean() > 0.7 and (
        judged["gender"] == added["gender"]
    ).mean() > 0.8
    assert len(tiny.read(out).manifest) == len(labels)


def test_a_target_is_met_by_the_faces_that_the_source_does_not_hold_out(tmp_path):
    source = dataset(tmp_path / "faces", split=lambda t: np.where(t.index % 4, "train", "test"))
    settings = BalanceSettings(by=("gender",), target={"gender": {"Women": 2, "Men": 1}})
    labels = balance(source, out=tmp_path / "out", settings=settings).labels
    counts = labels[labels["split"] == "train"]["gender"].value_counts()
    assert counts["female"] == 2 * counts["male"]
    held_out = labels[labels["split"] == "test"]
    assert len(held_out) > 20 and not held_out["synthetic"].any()


def test_a_group_that_the_generator_does_not_know_is_reported_and_left(tmp_path):
    source = dataset(
        tmp_path / "faces", 30, ("white", "Māori", "Māori", "asian", "asian"), age="20-39"
    )
    result = balance(source, out=tmp_path / "out", settings=BalanceSettings(by=("race",)))
    cell = result.cells.set_index("race").loc["māori"]
    assert cell["synthetic"] == 0 < cell["short"] and "does not know" in result.findings()[-1]
    assert set(result.labels["age"][~result.labels["synthetic"]]) == {"20-39"}


def test_faces_with_no_labels_are_balanced_over_clusters(tmp_path):
    result = balance(dataset(tmp_path / "faces", labelled=False), out=tmp_path / "out")
    sizes = result.labels.groupby("cluster").size()
    assert len(sizes) == 3 and sizes.nunique() == 1 and result.labels["synthetic"].any()
    assert set(result.labels["model_labelled"]) == {"race gender age"}


def test_it_trains_on_the_users_groups_and_an_untaught_generator_fills_nothing_wrongly(tmp_path):
    source = dataset(tmp_path / "faces", 8, ("white", "Māori", "Māori", "white", "white"))
    result = balance(source, out=tmp_path / "out", settings=BalanceSettings(train=True, steps=2))
    assert "trained on these faces" in result.drawn_by
    refused = result.cells[result.cells["agreement"] < 0.1]
    assert (
        len(refused)
        and not refused["synthetic"].any()
        and refused["problem"].str.contains("rarely").all()
    )
    again = balance(
        source, out=tmp_path / "again", settings=BalanceSettings(models=tmp_path / "out/models")
    )
    assert not again.cells["problem"].str.contains("does not know").any()


def test_bad_input_is_refused_and_nothing_is_overwritten(tmp_path, monkeypatch):
    source, out = dataset(tmp_path / "faces", 60), tmp_path / "out"
    with pytest.raises(FairageError, match="is not empty"):
        balance(source, out=source)
    with pytest.raises(FairageError, match="too few to train on"):
        balance(source, out=out, settings=BalanceSettings(train=True))
    with pytest.raises(FairageError, match="no share for the race"):
        balance(source, out=out, settings=BalanceSettings(target={"race": {"black": 1}}))
    monkeypatch.setattr(plan, "MOST_SYNTHETIC_FACES", 5)
    with pytest.raises(SystemExit, match="the limit is 5"):
        main(["balance", str(source), "--out", str(out)])
    assert not out.exists()


def test_a_face_counts_for_the_cell_that_it_came_out_as_unless_that_cell_is_not_credible():
    def draw(wanted):
        """Half of those asked as a come out as b, and most of those asked as c do."""
        chance = wanted["seed"] % 100
        strays = np.where(wanted["race"] == "a", chance < 50, chance < 98) & (wanted["race"] != "b")
        table = wanted.assign(
            race=wanted["race"].mask(strays, "b"), usable=True, asked=wanted["race"]
        )
        return Faces(table, np.zeros((len(table), 16, 16, 3), np.uint8))

    cells = pd.DataFrame({"race": ["a", "b", "c", "d"], "short": [300, 200, 10, 0]})
    parts, cells = fill(cells, ["race"], draw, 0, 10, least_agreement=0.1)
    added = Faces.concat(parts).table
    assert added["race"].value_counts().to_dict() == {"a": 300, "b": 200}
    assert cells["short"].tolist() == [0, 0, 10, 0]
    assert set(added[added["race"] == "b"]["asked"]) > {"b"}
