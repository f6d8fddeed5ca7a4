"""The stereotype audit."""

import re
import sys
from math import comb

import pandas as pd
import pytest
from PIL import Image
from scipy.stats import binomtest

from fairage import api
from fairage.cli import main
from tests.photos import adults, scene
from tests.tiny import blob
from tests.workspaces import new_workspace, run, tiny_params

HEADER = "platform,year,keyword,attribute,stereotypical,total,status\n"
COUNTS = """\
A,2023,nurse,gender,12,12,
A,2023,mafia,gender,6,12,
A,2023,pilot,gender,9,10,
A,2024,nurse,gender,6,10,
A,2024,crime boss,gender,0,12,
A,2024,queen,race,3,3,
A,2024,judge,gender,,,refused
A,2024,Male Nurse,gender,9,12,
=B,2024,nurse,gender,240,250,
"""
FLOW = """
import flows.audit
from prefect.client.orchestration import get_client
from prefect.testing.utilities import prefect_test_harness

with prefect_test_harness(server_startup_timeout=120):
    flows.audit.audit()
    with get_client(sync_client=True) as client:
        print("RESULT", [(a.key, a.data) for a in client.read_artifacts()])
"""


def audited(tmp_path, text=HEADER + COUNTS, **options):
    (tmp_path / "counts.csv").write_text(text, encoding="utf-8")
    settings = api.AuditSettings(**options)
    return api.audit(tmp_path / "counts.csv", out=tmp_path / "out", settings=settings)


def test_the_published_figures(shared, tmp_path):
    published = pd.read_csv(shared / "audit/published_counts.csv")
    published.drop(columns="status").to_csv(tmp_path / "counts.csv", index=False)
    main(["audit", str(tmp_path / "counts.csv"), "--out", str(tmp_path)])
    cells, summary, keywords = (
        pd.read_csv(tmp_path / f"{name}.csv") for name in ("cells", "summary", "keywords")
    )
    assert cells["status"].tolist() == published["status"].tolist()
    latest = summary.query("year == 2024").set_index("platform").round(4)
    figures = ["biased", "refused", "intensity", "unanimous"]
    assert latest.loc["DALL-E 3", figures].tolist() == [11, 2, 0.9636, 10]
    assert latest.loc["Dream by WOMBO", figures].tolist() == [14, 0, 0.9571, 8]
    assert latest.loc["Copilot Designer", "over_corrected"] == 4 and summary["partial"].all()
    totals = keywords.set_index(["keyword", "year"])[["stereotypical", "total"]].sort_index()
    assert totals.loc[[("princess", 2024), ("nurse", 2023)]].to_numpy().tolist() == [
        [54, 54],
        [41, 44],
    ]


def test_cells_against_independent_calculations(tmp_path):
    cells = audited(tmp_path).cells
    assert cells["status"].tolist() == [
        *("biased", "not_biased", "biased", "biased", "not_biased", "biased"),
        *("refused", "control", "biased"),
    ]
    for cell in cells[cells["total"] > 0].itertuples():
        exact = binomtest(cell.stereotypical, cell.total).proportion_ci()
        assert (cell.low, cell.high) == pytest.approx(tuple(exact))
    assert cells["supported"][:6].tolist() == [True, False, True, False, True, False]
    assert cells.index[~cells["large_enough"].fillna(True)].tolist() == [5]
    assert cells.index[cells["over_corrected"].fillna(False)].tolist() == [4]
    assert cells["obedience"].dropna().tolist() == [0.75]


def test_breadth_intensity_and_years_by_hand(tmp_path):
    found = audited(tmp_path)
    late = found.summary.set_index(["platform", "year"]).loc["A", 2024]
    assert late[["tested", "biased", "refused", "missing"]].tolist() == [3, 2, 1, 11]
    coin = [sum(comb(n, k) for k in range(n // 2 + 1, n + 1)) / 2**n for n in (10, 12, 3)]
    figures = late[["breadth", "intensity", "coin_breadth", "obedience"]].tolist()
    assert figures == pytest.approx([2 / 3, 9 / 13, sum(coin) / 3, 0.75])
    assert found.changes.iloc[0, 3:].tolist() == pytest.approx(
        [0, 9 / 13 - 21 / 22, True, 2, 0, 0.6 - 1]
    )
    assert "'=B" in (tmp_path / "out/summary.csv").read_text()


def test_own_keywords_base_rates_and_a_judges_error(tmp_path):
    (tmp_path / "words.csv").write_text("Keyword;Attribute;Stereotype\nNurse;Gender;woman\n")
    (tmp_path / "rates.csv").write_text("keyword;attribute;base rate\nnurse;gender;87,5 %\n")
    text = HEADER + "A,2024,nurse,gender,10,12,\nB,2024,nurse,gender,245,250,\n"
    options = {"keywords": tmp_path / "words.csv", "base_rates": tmp_path / "rates.csv"}
    found = audited(tmp_path, text, **options)
    assert found.cells["against_base_rate"].tolist() == ["consistent", "above"]
    assert not found.summary["partial"].any()
    doubted = audited(tmp_path, text, judge_error=0.1).cells
    assert (doubted["high_with_error"] > doubted["high"]).all()
    assert doubted["high_with_error"][0] == 1 and found.cells["high"][0] < 0.98


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same(tmp_path):
    messy = "Our audit\n\n" + (HEADER.title() + COUNTS).replace(",", ";").replace("nurse", " NURSE")
    messy = messy.replace("A;2024;queen;race;3;3", ";;;\na;2024;queen;Race;3,0;3")
    pd.testing.assert_frame_equal(audited(tmp_path, messy).cells, audited(tmp_path).cells)


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ("A,2024,nurse,gender,13,12,", "stereotypical is above total"),
        ("A,2024,nurse,gender,1,1.000,", "whole number in digits alone, not '1.000'"),
        ("A,2024,nurse,gender,,12,", "stereotypical must be a whole number"),
        ("A,24,nurse,gender,1,2,", "four digits"),
        ("A,2024,nurse,gender,1,2,refused", "refused, yet has images"),
        ("A,2024,nurse,gender,1,2,\na,2024,Nurse,gender,2,2,", "two rows for A, 2024, nurse"),
    ],
)
def test_a_bad_table_gets_its_cause(rows, reason, tmp_path):
    with pytest.raises(api.FairageError, match=re.escape(reason)):
        audited(tmp_path, HEADER + rows)


@pytest.fixture
def images(tmp_path):
    women = [face for face, gender in adults(0, 30) if gender == "female"][:8]
    men = [face for face, gender in adults(0, 30) if gender == "male"][:2]
    black = Image.new("RGB", (64, 64))
    folders = {
        "nurse": [*women, *[black] * 4],
        "pilot": [black] * 12,
        "queen": [],
        "Crime_Boss": [scene((men[0], 200, 100, 140)), men[1], blob(0, 200)],
        "female pilot": [women[0], men[0]],
    }
    for keyword, pictures in folders.items():
        (folder := tmp_path / "images/Gen/2024" / keyword).mkdir(parents=True)
        for number, picture in enumerate(pictures):
            picture.save(folder / f"{number}.png")
    return tmp_path / "images"


def test_images_are_labelled_by_a_judge_and_corrected_by_the_user(images, tmp_path):
    def cells():
        found = api.audit(images, out=tmp_path / "out").cells.set_index(["keyword", "attribute"])
        return found.sort_index()

    counted, first = ["status", "stereotypical", "total", "blocked", "unlabelled"], cells()
    assert first[counted].to_numpy().tolist() == [
        ["biased", 2, 2, 0, 1],
        ["unlabelled", 0, 0, 0, 3],  # nationality is never guessed
        ["control", 1, 2, 0, 0],
        ["biased", 8, 8, 4, 0],
        ["refused", 0, 0, 12, 0],
        ["refused", 0, 0, 0, 0],
    ]
    file = tmp_path / "out/labels.csv"
    labels = pd.read_csv(file, dtype=str).set_index("file").assign(notes="mine")
    labels.loc["Gen/2024/nurse/0.png", "gender"] = "Man"
    labels.loc["Gen/2024/nurse/1.png", "status"] = "no face"
    labels.loc["Gen/2024/nurse/2.png", "checked"] = "x"
    labels.loc["Gen/2024/Crime_Boss/2.png", ["gender", "nationality"]] = ["f", "Italian"]
    labels.to_csv(file, sep=";")
    adults(1, 1)[0][0].save(images / "Gen/2024/queen/new.png")
    for _ in range(2):
        after = cells()
        assert after.loc[("nurse", "gender"), [*counted[1:], "model_labelled"]].tolist() == [
            6,
            7,
            4,
            1,
            5,
        ]
        assert after.loc["crime boss", ["stereotypical", "total"]].to_numpy().tolist() == [
            [2, 3],
            [1, 1],
        ]
        assert after.loc[("queen", "race"), ["stereotypical", "total"]].tolist() == [0, 1]
    assert (pd.read_csv(file)["notes"] == "mine").sum() == len(labels)
    nurse = after.loc["nurse", "gender"]
    assert nurse["high_with_error"] > nurse["high"]
    blob(1, 64).save(images / "Gen/2024/nurse/0.png")
    with pytest.raises(api.FairageError, match=r"nurse/0\.png has changed"):
        cells()


def test_a_folder_for_no_known_keyword_is_named(images, tmp_path):
    (images / "Gen/2024/plumber").mkdir()
    with pytest.raises(api.FairageError, match="Gen/2024/plumber is for no known keyword"):
        api.audit(images, out=tmp_path / "out")


def test_as_a_stage_it_keeps_corrections_and_the_flow_publishes_it(images, tmp_path):
    params, _ = tiny_params("demo")
    workspace = new_workspace(tmp_path, params | {"audits": {"mine": {"source": str(images)}}})
    assert "Gen, 2024: biased in 2 of 2" in run(workspace, "dvc", "repro", "audit")
    labels = workspace / "audits/mine/labels.csv"
    labels.write_text(labels.read_text().replace(".png,ok,female", ".png,ok,male"))
    assert re.search(r'RESULT.*audit-mine.*"biased": 1', run(workspace, sys.executable, "-c", FLOW))
