"""`fairage age`, with the shipped models."""

import json
import shutil
import tracemalloc

import av
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient
from PIL import ExifTags, Image, ImageCms

from fairage import api
from fairage.cli import main
from fairage.core.shipped import shipped_file
from fairage.core.tensors import read_tensors, write_tensors
from fairage.evaluate.judges import BuiltInJudge
from fairage.lifespan.aging import age_faces
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model
from fairage.photos.models import aging_model
from tests import stand_ins, tiny
from tests.photos import adults, scene

FACE, OTHER = (adults(race, 1)[0][0] for race in (1, 2))
PLACE = np.s_[100:240, 280:420]


@pytest.fixture(scope="module")
def photo():
    return scene((FACE, 280, 100, 140))


@pytest.fixture(scope="module")
def ager():
    return api.Ager()


def changed(before, after):
    return (np.asarray(before) != np.asarray(after)).any(axis=2)


def age(*words):
    main(["age", *map(str, words)])


def test_the_face_ages_in_place_with_no_seam_and_the_rest_is_untouched(ager, photo):
    portrait = ager.open(photo)
    assert 18 < portrait.estimated_ages[0] < 45
    young, old = portrait.still(5), portrait.still(80)
    judge = BuiltInJudge(shipped_model("judge", Classifier))
    crops = np.stack([np.asarray(picture)[PLACE] for picture in (young, old)])
    child, elder = judge.verdicts(crops)["judged_age"]
    assert child < 16 and elder > 55  # hair and outline stay young
    differs = changed(photo, old)
    assert differs[PLACE].mean() > 0.4
    differs[85:255, 265:435] = False
    assert not differs.any()
    gap = abs(np.asarray(old, int) - np.asarray(photo, int)).max(axis=2)
    rows, columns = np.nonzero(gap)
    rim = gap[[rows.min(), rows.max()]], gap[:, [columns.min(), columns.max()]]
    assert max(edge.max() for edge in rim) <= 3


def test_fair_draws_no_mark_above_the_nose():
    women = np.stack([face for face, gender in adults(3, 30) if gender == "female"])
    gap = abs(age_faces(aging_model("fair").sam, women, [80])[:, 0].astype(int) - women)
    assert gap[:, 4:14, 28:36].max() <= 8 < gap.mean()


def test_blending_passes_on_no_models_mark_above_the_nose():
    woman = next(face for face, gender in adults(3, 10) if gender == "female")
    photo, ager = scene((woman, 280, 100, 140)), api.Ager(api.AgeSettings(models=("baseline",)))
    gap = abs(np.asarray(ager.open(photo).still(80), int) - np.asarray(photo))
    assert gap[112:130, 345:356].max() <= 3 < gap[PLACE].mean()


def test_detail_finer_than_the_models_survives(ager, photo):
    grain = np.random.default_rng(0).integers(-6, 7, (360, 480, 1))
    grainy = (np.asarray(photo).clip(6, 249) + grain).astype(np.uint8)
    portrait = ager.open(grainy)
    kept = np.asarray(portrait.still(round(portrait.estimated_ages[0])), float).mean(axis=2)
    before, after = (np.diff(x[130:210, 310:390]) for x in (grain[..., 0], kept))
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] > 0.4


def test_paths_images_and_arrays_give_the_same_and_so_does_a_turned_file(ager, photo, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    sources = photo, np.asarray(photo), np.asarray(photo) / 255, tmp_path / "turned.png"
    first, *others = (ager.open(source).still(70) for source in sources)
    assert all(other == first for other in others)
    with pytest.raises(api.FairageError, match=r"This one is \(3, 360, 480\)"):
        ager.open(np.asarray(photo).transpose(2, 0, 1))
    with pytest.raises(api.FairageError, match="from 0 to 100"):
        ager.open(photo).still(101)


def test_a_grey_photo_stays_grey(ager, photo):
    old = np.asarray(ager.open(photo.convert("L")).still(80), int)
    assert np.ptp(old, axis=2).max() <= 1 and changed(photo.convert("L").convert("RGB"), old).any()


@pytest.mark.parametrize(
    ("choice", "left", "right"), [("largest", 0, 1), (1, 1, 0), (2, 0, 1), ("all", 1, 1)]
)
def test_which_of_several_faces_is_aged(choice, left, right):
    pair = scene((OTHER, 50, 120, 100), (FACE, 280, 100, 140))
    portrait = api.Ager(api.AgeSettings(face=choice)).open(pair)
    differs = changed(pair, portrait.still(80))
    assert [differs[:, :220].any(), differs[:, 220:].any()] == [left, right]
    assert (portrait.faces_found, len(portrait.estimated_ages)) == (2, left + right)


def test_a_batch_goes_on_past_bad_files_and_names_them(photo, tmp_path, capsys):
    folder = tmp_path / "José 王"
    folder.mkdir()
    tiny.blob(3, 300).save(folder / "a landscape.png")
    (folder / "b.jpg").write_text("text")
    photo.save(folder / "é 1.png")
    for _ in range(2):  # the second run finds the first's outputs in the folder
        age(folder, "--ages", "0,100", "--out", folder / "aged")
    printed = capsys.readouterr()
    assert "a landscape.png: no face was found" in printed.err and "b.jpg: not an" in printed.err
    assert printed.out.count("estimated age") == 2
    written = {file.relative_to(folder).as_posix() for file in folder.glob("aged/*/*.png")}
    assert written == {f"aged/é 1/{name}.png" for name in ("age_000", "age_100", "strip")}
    with pytest.raises(SystemExit, match="no photo was aged"):
        age(folder / "b.jpg", "--out", tmp_path / "none")
    with pytest.raises(SystemExit, match="from 0 to 100"):
        age(folder, "--ages", "101")


def test_photos_with_one_stem_never_overwrite_each_other(photo, tmp_path):
    photo.save(tmp_path / "me.png")
    scene((OTHER, 100, 100, 150)).save(tmp_path / "me.jpg")
    (tmp_path / "out/strip").mkdir(parents=True)
    settings = api.AgeSettings(ages=(70,))

    def folder(name):
        return api.age(tmp_path / name, out=tmp_path / "out", settings=settings)[0].folder

    first = folder("me.png")
    before = (first / "age_070.png").read_bytes()
    assert first.name == "me" and folder("me.jpg").name.startswith("me-")
    assert (first / "age_070.png").read_bytes() == before and folder("me.png") == first


def test_files_are_marked_repeatable_and_carry_no_location(photo, tmp_path):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSAreaInformation] = b"Secret Street"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    file = tmp_path / "me.jpg"
    photo.save(file, exif=exif, icc_profile=profile, quality=95, comment="Secret Street")
    assert file.read_bytes().count(b"Secret Street") == 2
    for out in "ab":
        age(file, "--ages", "10,70", "--video", "--gif", "--out", tmp_path / out)
    files = sorted((tmp_path / "a/me").iterdir())
    assert len(files) == 6
    for written in files:
        content = written.read_bytes()
        assert b"ynthetic" in content and b"Secret" not in content
        assert content == (tmp_path / "b/me" / written.name).read_bytes()
    still = Image.open(tmp_path / "a/me/age_070.png")
    assert still.size == photo.size and not still.getexif()
    assert still.info["icc_profile"] == profile
    assert json.loads((tmp_path / "a/me/fairage.json").read_text())["estimated_ages"]


def test_two_models_side_by_side_in_a_smooth_video(photo, tmp_path):
    settings = api.AgeSettings(models=("baseline", "fair"), ages=(5, 80), video=True)
    (aged,) = api.age(photo, out=tmp_path, settings=settings)
    baseline, fair = (Image.open(aged.folder / name / "age_080.png") for name in settings.models)
    assert changed(baseline, fair).any()
    assert Image.open(aged.folder / "strip.png").size == (3 * 256, 2 * 280)
    with av.open(aged.folder / "lifespan.mp4") as video:
        frames = np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode()])
    assert frames.shape[1:] == (360, 960, 3)
    faces = frames[:, :, 480:][:, *PLACE].astype(float)
    steps, whole = abs(np.diff(faces, axis=0)).mean(axis=(1, 2, 3)), abs(faces[-1] - faces[0])
    assert steps.max() < whole.mean() / 5
    middle = abs(faces[-1] - faces[len(faces) // 2]).mean()
    assert abs(faces[-1] - np.asarray(fair)[PLACE]).mean() < min(middle, 3)  # H.264 costs 2 levels


@pytest.mark.parametrize("model", ["fair", "baseline"])
def test_an_aligned_face_gives_what_the_lifespan_stage_does(model):
    ager = api.Ager(api.AgeSettings(models=(model,), aligned=True))
    (stage,) = age_faces(aging_model(model).sam, np.asarray(FACE)[None], [70])[0]
    assert abs(np.asarray(ager.open(FACE).still(70), int) - stage).max() <= 1
    sides = [ager.open(FACE.resize((side, side))).still(70).width for side in (48, 200)]
    assert sides == [64, 200]
    for bad, reason in ((FACE.resize((90, 64)), "not square"), (tiny.blob(0, 64), "no face")):
        with pytest.raises(api.FairageError, match=reason):
            ager.open(bad)


def test_float32_gives_nearly_the_same(ager, photo):
    exact = api.Ager(api.AgeSettings(precision="float32")).open(photo).still(70)
    gap = abs(np.asarray(exact, int) - np.asarray(ager.open(photo).still(70)))
    assert gap[PLACE].mean() < 1.5


def test_a_reference_lends_its_colouring(tmp_path):
    light = adults(0, 1)[0][0]
    light.save(tmp_path / "light.png")

    def mean_colour(**options):
        ager = api.Ager(api.AgeSettings(aligned=True, **options))
        return np.asarray(ager.open(FACE).still(40))[24:40, 12:52].mean(axis=(0, 1))

    wanted = np.asarray(light)[24:40, 12:52].mean(axis=(0, 1))
    plain, half, full = (
        np.linalg.norm(mean_colour(reference=tmp_path / "light.png", style_strength=s) - wanted)
        for s in (0, 0.5, 1)
    )
    assert full < half < plain


def test_memory_does_not_grow_with_the_folder(photo, tmp_path):
    photo.resize((960, 720)).save(tmp_path / "photo.jpg")

    def peak(count):
        tracemalloc.start()
        photos = [tmp_path / "photo.jpg"] * count
        api.age(*photos, out=tmp_path / "out", settings=api.AgeSettings(ages=(70,)))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    assert peak(8) < peak(2) + 960 * 720 * 3


def test_a_model_file_is_used_only_with_its_own_frozen_parts(tmp_path):
    shutil.copy(shipped_file("fair"), tmp_path / "mine.safetensors")
    assert aging_model(tmp_path / "mine.safetensors").name == "mine"
    tensors, about = read_tensors(tmp_path / "mine.safetensors")
    write_tensors(tmp_path / "other.safetensors", tensors, about | {"parts": "0"})
    for choice, reason in (
        (tmp_path / "other.safetensors", "frozen parts that it was trained with"),
        (shipped_file("judge"), "no aging model"),
        ("fiar", "neither fair, baseline"),
    ):
        with pytest.raises(api.FairageError, match=reason):
            aging_model(choice)


def test_the_official_model_gets_ffhqs_crop_and_its_full_size(photo, tmp_path):
    stand_ins.write_official(tmp_path)
    models = (tmp_path / "sam_ffhq_aging.pt",)
    differs = changed(photo, api.Ager(api.AgeSettings(models=models)).open(photo).still(70))
    assert differs[PLACE].any() and not differs[:, :250].any()
    wide = photo.crop((241, 38, 459, 256)).resize((64, 64))
    aligned = api.Ager(api.AgeSettings(models=models, aligned=True)).open(wide).still(70)
    assert aligned.width == stand_ins.GENERATOR.size


@pytest.mark.parametrize(("name", "file"), [("animation", "*.mp4"), ("lifespan", "*/strip.png")])
def test_the_notebooks_run(name, file, tmp_path):
    notebook = nbformat.read(tiny.ROOT / f"notebooks/{name}.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert list(tmp_path.rglob(file))
