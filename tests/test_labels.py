"""Labels from names and from tables."""

import datetime
from dataclasses import replace

import pandas as pd
import pytest

from fairage.core.errors import FairageError
from fairage.data.ages import parse_age, shared_bands
from fairage.data.labels import in_one_vocabulary
from fairage.data.names import labels_from_name
from tests.tiny import INGEST, blob, demo_faces, read, reasons_of

CLEAN = [
    ["file", "age", "gender", "race"],
    ["img/é 1.jpg", "3-9", "Male", "East Asian"],
    ["img/2.png", "10-19", "Female", "Latino_Hispanic"],
    ["img/003.png", "41", "Female", ""],
]
EXPECTED = [
    ["img/003.png", 41, "40-49", "female", "unknown"],
    ["img/2.png", -1, "10-19", "female", "latino hispanic"],
    ["img/é 1.jpg", -1, "3-9", "male", "east asian"],
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "faces/img").mkdir(parents=True)
    for seed, row in enumerate(CLEAN[1:]):
        blob(seed).save(tmp_path / "faces" / row[0])
    return tmp_path / "faces"


def labels_of(dataset):
    return (
        dataset.manifest[["file", "age", "age_band", "gender", "race"]]
        .fillna(-1)
        .to_numpy()
        .tolist()
    )


def text(separator=",", ending="\n"):
    return ending.join(separator.join(row) for row in CLEAN) + ending


@pytest.mark.parametrize(
    "name", ["24_0_1_20170116220224657 .jpg", "a/24_0_1_2017.jpg.chip.jpg", "24_0_1_x.PNG"]
)
def test_odd_but_readable_names(name):
    assert labels_from_name(name) == {"age": "24", "gender": "male", "race": "black"}


@pytest.mark.parametrize(
    "name",
    ["61_3_20170109150557335.jpg", "61_1_20170109142408075.jpg", "53__0_20170116184028385.jpg"],
)
def test_labels_are_never_guessed(name):
    with pytest.raises(ValueError, match="name"):
        labels_from_name(name)


def test_fgnet_names():
    assert labels_from_name("images/001A43b.JPG") == {"person": "001", "age": "43"}


@pytest.mark.parametrize(
    ("band", "spellings"),
    [
        ((10, 19), ["Oct-19", "oct-19", "19-Oct", "Okt 19", "2019-10-01", "10/1/2019", "10 – 19"]),
        ((3, 9), ["03-Sep", "9-Mar", "09. Mär", "2019-03-09 00:00:00", "3/9/2006", "3 to 9"]),
        ((70, 125), ["70+", "more than 70", "70-120", ">70", "70 and over"]),
        ((25, 25), ["25", "25.0", "25,4", "25 years", "25y"]),
        ((25, 32), ["(25, 32)"]),
    ],
)
def test_ages_as_people_and_spreadsheets_write_them(band, spellings):
    assert [parse_age(spelling) for spelling in spellings] == [band] * len(spellings)


@pytest.mark.parametrize("age", ["-1", "adult", "1985", "29-20", "1985-06-23", "Dec-31"])
def test_what_is_no_age_is_refused(age):
    with pytest.raises(ValueError, match="age"):
        parse_age(age)


def test_bands_come_in_numeric_order_and_a_wide_one_is_never_split():
    bands = shared_bands(["70+", "50-69", "3-9", "60-69", "10-19", "0-2"])
    assert " ".join(dict.fromkeys(bands.values())) == "0-2 3-9 10-19 20-29 30-39 40-49 50-69 70+"


@pytest.mark.parametrize(
    ("races", "expected"),
    [
        ("east asian,middle eastern", "east asian,middle eastern"),
        ("east asian,asian,latino hispanic", "asian,asian,latino hispanic"),
        ("southeast asian,middle eastern,other,maori", "asian,other,other,maori"),
    ],
)
def test_vocabularies_meet_in_the_finest_that_invents_nothing(races, expected):
    assert in_one_vocabulary(pd.Series(races.split(","))).tolist() == expected.split(",")


SAVED = {
    "clean": text().encode(),
    "semicolons, Windows": text(";", "\r\n").encode("cp1252"),
    "tabs, UTF-16": text("\t").encode("utf-16"),
    "byte-order mark, sep line": ("sep=;\n" + text(";")).encode("utf-8-sig"),
    "title, empty rows": ("Faces, 2026\n,,,\n\n" + text(ending="\n,,,\n")).encode(),
    "upper case, spaces": text(" , ").upper().encode(),
    "dates": text().replace("3-9", "9-Mar").replace("10-19", "Oct-19").encode(),
    "another computer's paths": text().replace("img/", "C:\\data\\img\\").encode(),
    "bare stems": text().replace("img/", "").replace(".png", "").replace("003", "3").encode(),
    "other words": text()
    .replace("file,age,gender", "Image Name,Age (years),Sex")
    .replace("Female", "F")
    .encode(),
    "two files joined": (text() + text()).encode(),
}


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(folder, saved):
    (folder / "Labels.CSV").write_bytes(SAVED[saved])
    dataset = read(folder)
    assert labels_of(dataset) == EXPECTED and dataset.rejected.empty


def test_workbooks_and_parquet_inside_or_beside_the_images(folder):
    table = pd.DataFrame(CLEAN[1:], columns=CLEAN[0])
    table.to_parquet(folder.parent / "labels.parquet")
    table["age"] = [datetime.datetime(2024, 3, 9), datetime.datetime(2019, 10, 1), 41.0]
    with pd.ExcelWriter(folder.parent / "labels.xlsx") as workbook:
        pd.DataFrame(["Read me"]).to_excel(workbook, sheet_name="notes")
        table.to_excel(workbook, sheet_name="faces", startrow=3)
    for name in ("labels.parquet", "labels.xlsx"):
        assert labels_of(read(folder, folder.parent / name)) == EXPECTED
    alone = (folder.parent / "labels.xlsx").rename(folder / "labels.xlsx")
    assert labels_of(read(alone)) == EXPECTED


def test_rows_and_files_that_do_not_pair_up_are_each_listed(folder):
    blob(5).save(folder / "img/5.png")
    blob(6).save(folder / "img/6.png")
    extra = "img/2.png,10-19,Male,White\nval/6.png,5,Male,White\nimg/5.png,old,Male,White\n"
    (folder / "labels.csv").write_text(text() + extra, "utf-8")
    reasons = reasons_of(read(folder))
    expected = {
        "img/2.png": "different labels",
        "img/5.png": "'old'",
        "img/6.png": "no label table",
        "val/6.png": "no such file",
    }
    assert {file: word in reasons[file] for file, word in expected.items()} == dict.fromkeys(
        reasons, True
    )


def test_codes_and_own_headers_stop_the_run_until_they_are_explained(folder):
    (folder / "labels.csv").write_text(
        "Foto,age,gender,race\nimg/2.png,5,-1,Black\nimg/003.png,6,1,Black"
    )
    with pytest.raises(FairageError, match=r"no header.*'Foto, age"):
        read(folder)
    settings = replace(INGEST, columns={"file": "foto"})
    with pytest.raises(FairageError, match="gender column holds the codes -1, 1"):
        read(folder, settings=settings)
    settings = replace(settings, rename={"gender": {-1: "female", "1": "male"}})
    assert read(folder, settings=settings).manifest["gender"].tolist() == ["male", "female"]


def test_a_table_that_names_no_image_stops_the_run(folder):
    (folder / "labels.csv").write_text("file,age\nother/9.jpg,5")
    with pytest.raises(FairageError, match=r"No row of labels.csv .*other/9.jpg"):
        read(folder)


def test_ffhq_aging_gives_bands_and_gender_and_the_model_gives_race(tmp_path):
    (tmp_path / "00000").mkdir()
    for number, face in enumerate(list(demo_faces().values())[:3]):
        face.save(tmp_path / f"00000/{number:05}.png")
    header = "image_number,age_group,age_group_confidence,gender,gender_confidence\n"
    rows = "0,3-6,1,male,1\n1,50-69,0.6,female,1\n2,70-120,1,male,1\n"
    (tmp_path / "ffhq_aging_labels.csv").write_text(header + rows)
    manifest = read(tmp_path).manifest
    assert manifest["age_band"].tolist() == ["3-9", "50-69", "70+"] and manifest["age"].isna().all()
    assert manifest["age_high"].tolist() == [6, 69, 125]
    assert set(manifest["model_labelled"]) == {"race"} and "unknown" not in set(manifest["race"])
