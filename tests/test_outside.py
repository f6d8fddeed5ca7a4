"""`fairage probe` and `fairage evaluate`, on models whose faults are planted."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import sync_playwright

from fairage import api
from fairage.cli import main
from fairage.core.parquet import read_table
from fairage.fairness.table import rows_where
from fairage.outside import pair_crops
from fairage.outside.pair_table import read_pairs
from tests import stand_ins, tiny
from tests.photos import adults, scene

NO_IDENTITY = {"identity": "none"}
WHITENER = "<b>whitener</b>"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One model changes nothing. The other swaps in a white face, and fails on two pairs."""
    folder, rows = tmp_path_factory.mktemp("pairs"), []
    white = adults(0, 1)[0][0]
    white.resize((128, 128)).save(folder / "white.png")
    Image.new("RGB", (64, 64)).save(folder / "blank.png")
    for code, race in ((1, "black"), (2, "asian")):
        for number, (face, gender) in enumerate(adults(code, 6)):
            face.save(folder / (name := f"{race}{number}.png"))
            for target in (30, 70):
                rows.append((name, name, target, race, gender, "same", 30))
                rows.append((name, "white.png", target, race, gender, WHITENER, 30))
    columns = ["source", "aged", "target_age", "race", "gender", "model", "source_age"]
    table = pd.DataFrame(rows, columns=columns)
    table.loc[[1, 5], "aged"] = ["blank.png", "lost.png"]
    table.to_csv(folder / "pairs.csv", index=False)
    return folder


@pytest.fixture
def table(folder):
    return pd.read_csv(folder / "pairs.csv")


@pytest.fixture(scope="module")
def result(folder):
    settings = api.PairsSettings(**NO_IDENTITY)
    return api.evaluate(folder / "pairs.csv", out=folder / "out", settings=settings)


def evaluated(table, folder, out, **options):
    table.to_csv(folder / f"{out.name}.csv", index=False)
    settings = api.PairsSettings(**NO_IDENTITY | options)
    return api.evaluate(folder / f"{out.name}.csv", out=out, settings=settings)


def test_workers_cut_the_same_crops_as_one_process(result, table, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(pair_crops, "POOL_FROM_IMAGES", 0)
    monkeypatch.setattr(pair_crops, "_SOURCES_A_JOB", 5)
    evaluated(table, folder, tmp_path)
    pooled, plain = (read_table(out / "faces.parquet") for out in (tmp_path, folder / "out"))
    pd.testing.assert_frame_equal(pooled, plain)


def test_it_finds_the_planted_drift_and_counts_the_failures(result, folder):
    metrics = json.loads((folder / "out/metrics.json").read_text())
    assert list(metrics) == ["same", WHITENER]
    assert (metrics["same"]["race_drift"], metrics[WHITENER]["drift_to_white"]) == (0, 1)
    assert metrics["same"]["age_mae"] > 15 and metrics["same"]["skin_tone_shift"] == 0
    assert metrics[WHITENER]["no_face"] == pytest.approx(2 / 24, abs=1e-4)
    faces = read_table(folder / "out/faces.parquet")
    assert len(faces) == 48 and faces.loc[~faces["face_found"], "judged_race"].isna().all()
    assert dict(result.rejected.to_numpy()) == {
        "blank.png": "no face was found",
        "lost.png": "there is no such file",
    }
    moves = rows_where(result.results.transitions, arm=WHITENER).groupby("to_race")["n"].sum()
    assert moves[moves > 0].to_dict() == {"no face": 2, "white": 22}


def test_the_report_works_offline_on_a_phone_and_in_print(result, folder):
    text = (folder / "out/report.html").read_text("utf-8")
    assert WHITENER not in text and str(folder) not in text
    browser_file = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser_file:
        pytest.skip("neither chromium nor google-chrome is installed")
    with sync_playwright() as playwright:
        quiet = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=browser_file, args=quiet)
        page = browser.new_page(viewport={"width": 375, "height": 700}, offline=True)
        faults = []
        page.on("pageerror", faults.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.goto((folder / "out/report.html").as_uri())
        assert page.locator(".findings li").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        shown = page.locator(".example").first.locator(".steps figcaption:visible")
        assert shown.all_inner_texts() == ["same, 70", f"{WHITENER}, 70"]
        page.locator("input[type=range]").press("ArrowLeft")
        assert shown.all_inner_texts() == ["same, 30", f"{WHITENER}, 30"]
        page.emulate_media(media="print")
        assert shown.count() == 4 and not page.locator("#slider").is_visible()
        assert not faults
        browser.close()


def test_limits_set_the_exit_status_and_a_report_can_have_no_faces(folder, tmp_path, capsys):
    command = ["evaluate", str(folder / "pairs.csv"), "--identity", "none", "--out", str(tmp_path)]
    with pytest.raises(SystemExit) as stop:
        main([*command, "--max-drift", "0.2", "--no-faces", "--taught-by", "same=built-in"])
    printed, page = capsys.readouterr().out, (tmp_path / "report.html").read_text("utf-8")
    assert stop.value.code == 3 and printed.count("Limit broken by") == 1
    assert "image/jpeg" not in page and "black0" not in page and "not independent" in page
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert [model["independent"] for model in metrics.values()] == [False, True]
    main([*command, "--max-drift", "0.2", "--max-age-error", "40", "--gate", "same"])


def test_a_model_that_draws_no_faces_cannot_pass(table, folder, tmp_path):
    blanks = table[table["model"] == "same"].head(6).assign(aged="blank.png")
    limits = api.Limits(drift=0.9, age_error=50)
    broken = evaluated(blanks, folder, tmp_path, limits=limits).broken_limits
    assert "drift of black faces is 1.000" in broken[0] and "age_mae is undefined" in broken[1]


def test_models_are_compared_on_the_pairs_that_they_share(table, folder, tmp_path):
    some = table[(table["model"] == "same") | (table["target_age"] == 30)]
    some = some.assign(race=some["race"].mask(some["source"] == "asian5.png"))
    found = evaluated(some, folder, tmp_path, baseline=WHITENER)
    errors = rows_where(found.results.groups, metric="age_mae", by="overall", arm="same")
    assert dict(zip(errors["kind"], errors["n"], strict=True)) == {"arm": 12, "difference": 10}
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "12 of 36 outputs are left out" in page and "drift leaves out: 1." in page


def test_loose_photos_and_reframed_outputs_get_the_same_crop(tmp_path, dlib_weights):
    rows = []
    for number, (face, _) in enumerate(adults(2, 3)):
        photo = scene((face, 280, 100, 140))
        outputs = {
            "smaller": photo.resize((240, 180)),
            "moved": scene((face, 60, 120, 140)),
            "cropped": face,
        }
        photo.save(tmp_path / f"{number}.png")
        for model, output in outputs.items():
            output.save(tmp_path / f"{number}{model}.png")
            rows.append((f"{number}.png", f"{number}{model}.png", 30, model))
    table = pd.DataFrame(rows, columns=["source", "aged", "target_age", "model"])
    found = evaluated(table, tmp_path, tmp_path / "out", identity="auto")
    crops = found.faces.groupby("model")["crop"].unique().map(list).to_dict()
    assert crops == {"smaller": ["the source's"], "moved": ["its own"], "cropped": ["its own"]}
    assert found.faces["identity_distance"].max() < 0.3
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert "groups are model-labelled" in page and "On UTKFace's test faces" in page
    error = rows_where(found.results.groups, kind="judge", metric="race_error", by="overall")
    assert error["n"].item() > 1000 and error["value"].item() > 0.1


def test_the_users_own_verdicts_and_groups(table, folder, tmp_path):
    rated = table[table["model"] == "same"].reset_index(drop=True)
    rated = rated.assign(race=rated["race"].replace("asian", "Māori"), judged_age=41.5)
    rated["judged_race"] = rated["race"]
    rated.loc[[0, 1, 2], "judged_race"] = ["White", "Māori", None]
    metrics = evaluated(rated, folder, tmp_path, judges=("own",)).metrics["same"]
    assert metrics["judge"] == "own" and metrics["age_mae"] == (11.5 + 28.5) / 2
    drifts = [metrics[key] for key in ("drift_to_white", "race_drift", "race_drift_bound")]
    assert drifts == pytest.approx([1 / 11 / 2, 2 / 11 / 2, 2 / 11 / 2], abs=1e-4)
    with pytest.raises(api.FairageError, match="--rename 'race:māori=other'"):
        evaluated(rated, folder, tmp_path)


def test_deepface_judges_beside_the_built_in_and_lends_any_recogniser(
    table, folder, tmp_path_factory, deepface_folder
):
    import torch
    from deepface import DeepFace
    from deepface.models.facial_recognition.pytorch.DeepID import DeepIdNet

    stand_ins.write_deepface(deepface_folder)
    torch.save(DeepIdNet().state_dict(), deepface_folder / "deepid_weights.pth")
    for name in ("black0", "white"):
        Image.open(folder / f"{name}.png").resize((224, 224)).save(folder / f"{name}_224.png")
    pair = table.iloc[[0]].assign(source="black0_224.png", aged="white_224.png")
    options = {"judges": ("built-in", "deepface"), "identity": "deepid", "crop": "utkface"}
    found = evaluated(pair, folder, tmp_path_factory.mktemp("deepface"), **options)
    files = [str(folder / name) for name in pair[["source", "aged"]].iloc[0]]
    (theirs,) = DeepFace.analyze(files[1], ("age",), detector_backend="skip", silent=True)
    ours = found.faces.set_index("judge")
    assert int(ours.loc["deepface", "judged_age"]) == theirs["age"]
    a, b = (DeepFace.represent(f, "DeepID", detector_backend="skip")[0]["embedding"] for f in files)
    cosine = np.dot(a, b) / np.linalg.norm(a) / np.linalg.norm(b)
    assert ours["identity_distance"].iloc[0] == pytest.approx(1 - cosine, rel=0.01, abs=1e-6)
    gap = rows_where(found.results.agreement, attribute="age")["mean_gap"].item()
    assert gap == pytest.approx(abs(np.diff(ours["judged_age"])).item())
    assert "age_mae" in found.metrics["same"]["deepface"]


def test_kid_against_a_dataset_of_real_faces(tmp_path):
    (tmp_path / "real").mkdir()
    for number, (face, _) in enumerate(adults(1, 30)[14:]):
        face.save(tmp_path / f"real/25_0_1_{number}.png")
    rows = []
    for number, pair in enumerate(zip(adults(1, 14), adults(0, 14), strict=True)):
        for model, (face, _) in zip(("same", "whitened"), pair, strict=True):
            face.save(tmp_path / f"{model}{number}.png")
            rows.append((f"same{number}.png", f"{model}{number}.png", 25, "black", model))
    table = pd.DataFrame(rows, columns=["source", "aged", "target_age", "race", "model"])
    metrics = evaluated(table, tmp_path, tmp_path / "out", real=str(tmp_path / "real")).metrics
    assert metrics["whitened"]["kid"] > 5 * abs(metrics["same"]["kid"])


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(folder, tmp_path):
    messy = (
        "My audit;;\r\n\r\nSource;Aged;Target Age;Race;Sex\r\n"
        ".\\BLACK0.PNG ;white.png;30,0;Black;M\r\n;;;;\r\nasian0.png;;70 years;East Asian;\r\n"
    )
    clean = (
        "source,aged,target_age,race,gender\n"
        "black0.png,white.png,30,black,male\nasian0.png,,70,asian,"
    )
    read = []
    for name, text, encoding in (("messy", messy, "utf-16"), ("clean", clean, "utf-8")):
        (folder / f"{name}.csv").write_bytes(text.encode(encoding))
        tables = read_pairs(folder / f"{name}.csv", api.PairsSettings())
        read.append([table.drop(columns="file") for table in tables])
    for left, right in zip(*read, strict=True):
        pd.testing.assert_frame_equal(left, right)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("source,aged\na,b", "needs the columns source, aged, target_age"),
        ("source,aged,target_age\nblack0.png,white.png,old", "the age 'old'"),
        ("source,aged,target_age\nblack0.png,white.png,", "has no target age"),
        ("source,aged,target_age,race\na,b,5,black\na,c,9,asian", "two values of race"),
        ("source,aged,target_age,model\na,b,5,x\na,c,9,y", "share no pair"),
        ("source,aged,target_age\nnone.png,white.png,5", "none.png: there is no such file"),
        ("source,aged,target_age\nblack0.png,none.png,5", "No output of model can be read"),
    ],
)
def test_a_bad_table_gets_its_cause_and_writes_nothing(text, reason, folder, tmp_path):
    (folder / "bad.csv").write_text(text)
    with pytest.raises(api.FairageError, match=re.escape(reason)):
        api.evaluate(folder / "bad.csv", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_probe_is_balanced_and_ready_to_fill(tmp_path):
    out = tmp_path / "probe"
    command = ["probe", str(tiny.DEMO_FACES), "--people-per-group", "3", "--out", str(out)]
    main([*command, "--ages", "10,70"])
    pairs = pd.read_csv(out / "pairs.csv")
    people = pairs.drop_duplicates("source").groupby(["race", "gender"])
    assert people.size().tolist() == [3] * 10 and len(pairs) == 60
    assert people["source_age"].nunique().min() == 3
    for source, aged in pairs[["source", "aged"]].to_numpy():
        shutil.copy(out / source, out / aged)
    found = api.evaluate(
        out / "pairs.csv", out=out / "results", settings=api.PairsSettings(**NO_IDENTITY)
    )
    assert found.metrics["model"]["race_drift"] == 0 and found.rejected.empty
    with pytest.raises(SystemExit, match="is not empty"):
        main(command)
