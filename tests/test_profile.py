import json
import math
import re

import numpy as np
import pandas as pd
import pytest
from PIL import ImageDraw, ImageFilter

from fairage import api
from fairage.cli import main
from fairage.core.labels import RACES
from fairage.profile import correction
from fairage.profile.correction import CONFUSION_FILE, with_corrected_shares
from fairage.profile.findings import findings
from fairage.profile.groups import band_names, group_table, target_shares, with_shortfalls
from fairage.profile.settings import ProfileSettings
from fairage.profile.skew import broken_limits, skew_table
from tests.tiny import blob, demo_faces


def groups_of(manifest, **settings):
    bands = band_names(manifest)
    target = target_shares(manifest, bands, ProfileSettings(**settings))
    return with_shortfalls(with_corrected_shares(group_table(manifest, target), manifest, bands))


def manifest_of(cells, model_labelled=""):
    rows = [cell for cell, count in cells.items() for _ in range(count)]
    return pd.DataFrame(rows, columns=["race", "gender"]).assign(
        age_band="20-29", model_labelled=model_labelled
    )


def sentences(profile):
    return " ".join(sentence for section in findings(profile).values() for sentence in section)


CELLS = {
    ("white", "male"): 50,
    ("white", "female"): 10,
    ("black", "male"): 10,
    ("black", "female"): 30,
}


def test_skew_against_a_calculation_by_hand():
    groups = groups_of(
        manifest_of({**CELLS, ("unknown", "male"): 20}), target={"race": {"White": 1, "black": 3}}
    )
    race = groups[groups["by"] == "race"].set_index("race")
    assert race["faces"].tolist() == [60, 40, 0, 0, 0]
    assert race.loc["black", ["share", "lacking", "to_add"]].tolist() == [0.4, 35, 140]
    skew = skew_table(groups).set_index("by")
    assert skew.loc["race", "imbalance_ratio"] == pytest.approx(1.5)
    assert skew.loc["race", "distance"] == pytest.approx(0.35)
    assert skew.loc["gender", "entropy"] == pytest.approx(math.log2(3) - 2 / 3)
    assert skew.loc["race_gender", "dependence"] == pytest.approx((50 * 30 - 10 * 10) / (60 * 40))
    assert skew.loc["age_band", ["imbalance_ratio", "empty_groups"]].tolist() == [math.inf, 8]
    limits = {"imbalance_ratio": {"race": 1.6, "gender": 1.6}, "entropy": {"gender": 0.95}}
    broken = broken_limits(skew.reset_index(), ProfileSettings(limits=limits))
    assert [sentence.split(" is")[0] for sentence in broken] == [
        "imbalance_ratio of gender",
        "entropy of gender",
    ]


def test_a_target_must_name_every_group_in_the_data():
    with pytest.raises(api.FairageError, match="no share for the race black"):
        groups_of(manifest_of(CELLS), target={"race": {"white": 1}})


@pytest.mark.parametrize("kinds", [(1, 0), (0, 1), (0.5, 0.5)])
def test_model_labelled_shares_are_corrected_for_portraits_and_snapshots(kinds, monkeypatch):
    truth = np.array([0.1, 0.1, 0.1, 0.1, 0.6])
    counts = np.array(json.loads(CONFUSION_FILE.read_bytes())["race"])
    chances = np.einsum("k,g,kgo->o", kinds, truth, counts / counts.sum(axis=2, keepdims=True))
    seen = (5000 * chances).round().astype(int).reshape(-1, len(RACES))
    monkeypatch.setattr(correction, "outcomes", lambda *_: seen)
    cells = {(race, "male"): count for race, count in zip(RACES, seen.sum(axis=0), strict=True)}
    groups = groups_of(manifest_of(cells, "race"))
    race = groups[groups["by"] == "race"]
    assert abs(race["counted_share"] - truth).max() > 0.2
    np.testing.assert_allclose(race["share"], truth, atol=0.07)
    assert ((race["low"] < truth + 0.01) & (truth - 0.01 < race["high"])).all()
    assert groups.loc[groups["by"] == "gender", "low"].isna().all()


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Generated faces, with faults put in on purpose."""
    folder = tmp_path_factory.mktemp("planted")
    for part in ("train", "test"):
        (folder / part).mkdir()
    faces = list(demo_faces().items())[:600]
    for number, (name, face) in enumerate(faces):
        face, race = face.copy(), RACES[int(name.split("_")[2])]
        if number % 40 == 1:
            ImageDraw.Draw(face).rectangle((8, 14, 56, 25), "black")
            name = name.replace(".jpg", "_sunglasses.jpg")
        elif race == "black" and number % 2:
            face = face.filter(ImageFilter.GaussianBlur(2))
        elif race == "asian" and number % 2:
            face = face.convert("L")
        face.save(folder / "train" / name.replace(".jpg", ".png"))
    faces[0][1].save(folder / "test/99_0_0_exact.png")
    faces[2][1].save(folder / "train" / faces[2][0].replace(".jpg", "_again.jpg"), quality=90)
    for number in range(15):
        blob(number).resize((300, 100)).save(folder / f"train/30_0_3_nobody{number}.png")
    return api.profile(folder, out=folder / "profile"), folder


def test_planted_faults_are_found_in_their_groups(planted):
    text = sentences(planted[0])
    assert re.search(r"are blurred: [^.]*\.?\d* % of all, and \d\d % of black faces", text)
    assert re.search(r"are grey: [\d.]+ % of all, and \d\d % of asian faces", text)
    assert re.search(r"15 images are lost to face detection: .* of indian faces", text)
    assert "Byte-identical files: 2 in 1 group. The labels disagree in 1 group." in text
    assert "included: 4 in 2 groups. The labels disagree in 1 group." in text
    assert "own split leaks: 1 person" in text and "fairage's split leaks" not in text


def test_a_planted_rare_group_is_a_cluster(planted):
    faces = planted[0].faces
    wearing = faces["file"].str.contains("sunglasses")
    clusters = wearing.groupby(faces["cluster"]).agg(["mean", "sum"])
    assert clusters.loc[clusters["mean"] >= 0.9, "sum"].sum() >= 0.6 * wearing.sum()


def test_the_page_is_self_contained_and_a_profile_inside_its_source_is_not_data(planted):
    first, folder = planted
    page = (folder / "profile/report.html").read_text("utf-8")
    assert page.index("Who is missing") < page.index("<img") and "image/jpeg" in page
    assert {link[:11] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    again = api.profile(folder, out=folder / "profile", settings=ProfileSettings(show_faces=False))
    assert len(again.rejected) == len(first.rejected) and again.groups.equals(first.groups)
    assert "image/jpeg" not in (folder / "profile/report.html").read_text("utf-8")


def test_the_command_on_one_face_with_hostile_text_and_a_limit(tmp_path, capsys):
    (tmp_path / "faces").mkdir()
    next(iter(demo_faces().values())).save(tmp_path / "faces/é 王.png")
    (tmp_path / "faces/=1+1.png").touch()
    (tmp_path / "faces/labels.csv").write_text("file,age,sex,race\né 王,30,0,<b>$\\x$", "utf-8")
    command = ["profile", str(tmp_path / "faces"), "--out", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="--rename gender:0=WORD"):
        main(command)
    with pytest.raises(SystemExit, match=r"limits\.skew: Input should be"):
        main([*command, "--limit", "skew:race=1"])
    with pytest.raises(SystemExit, match=r"^3$"):
        main([*command, "--rename", "gender:0=male", "--limit", "smallest_group:gender=1"])
    assert "smallest_group of gender is 0" in capsys.readouterr().out
    assert pd.read_parquet(tmp_path / "out/manifest.parquet")["file"].tolist() == ["é 王.png"]
    assert (
        tmp_path / "out/rejected.csv"
    ).read_text() == "file,reason\n'=1+1.png,the file is empty\n"
    assert "<b>" not in (tmp_path / "out/report.html").read_text("utf-8")


def test_utkface_gives_its_published_figures(shared, tmp_path):
    profile = api.profile(shared / "data/UTKFace.tar.gz", out=tmp_path)
    counts = profile.groups[profile.groups["by"] == "race_gender"]["faces"].tolist()
    assert counts == [5477, 4601, 2318, 2208, 1575, 1859, 2261, 1714, 760, 932]
    other = profile.groups.query("by == 'race_age_band' and race == 'other'")["faces"].tolist()
    assert [sum(other[:2]), *other[2:]] == [384, 161, 672, 280, 120, 57, 12, 6]
    assert len(profile.rejected) == 3 and profile.leaks.empty
    text = sentences(profile)
    assert "white faces are 43 % of all, but 67 % of faces aged 60 or more" in text
    assert "765 in 375 groups. The labels disagree in 259 groups" in text
    assert profile.copies["copy_group"].nunique() == pytest.approx(871, abs=5)


def test_fairface_and_fgnet_load_with_no_settings(shared, tmp_path):
    fairface = api.profile(shared / "data/fairface-part.zip", out=tmp_path / "fairface").faces
    assert (
        len(fairface) == 9000 and fairface["race"].nunique() == 7 and fairface["age"].isna().all()
    )
    assert set(fairface["crop"]) == {"fairface"}
    assert set(fairface["split"][fairface["file"].str.startswith("val/")]) == {"validation"}
    fgnet = api.profile(shared / "data/fgnet-part.zip", out=tmp_path / "fgnet").faces
    assert len(fgnet) >= 296 and fgnet["person"].nunique() == 24
    assert set(fgnet["model_labelled"]) == {"race gender"}
