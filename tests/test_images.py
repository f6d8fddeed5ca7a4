"""Decoding, cropping, aligning, and telling people apart. The faces are generated ones."""

import struct
import zlib
from dataclasses import replace

import dlib
import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps

from fairage.data.decode import decoded, header_of
from fairage.data.embeddings import Recogniser
from fairage.data.people import same_person_pairs
from fairage.data.settings import IngestSettings
from tests.tiny import blob, demo_faces, encoded, pixels_of, read, reasons_of

AUTO = IngestSettings()
FACES = list(demo_faces().values())
_UNDO_ORIENTATION = (None, 0, 3, 1, 5, 2, 6, 4)  # Pillow's transposes, for EXIF's 1 to 8


def pixels(content):
    return decoded(content, header_of(content), 1000)


def gap(left, right):
    return abs(np.asarray(left, float) - np.asarray(right, float)).mean()


def placed(face, canvas, side, corner, degrees=0):
    """A photo with the face in it; its edges are stretched to make a background."""
    left, top = corner
    margins = ((top, canvas[1] - top - side), (left, canvas[0] - left - side), (0, 0))
    photo = Image.fromarray(np.pad(face.resize((side, side)), margins, mode="edge"))
    return photo.rotate(degrees, Image.Resampling.BICUBIC, center=(left + side / 2, top + side / 2))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF"])
def test_every_exif_orientation_loads_upright(format):
    upright = blob(0, 64).resize((64, 48))
    for orientation, undo in enumerate(_UNDO_ORIENTATION, start=1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        stored = upright if undo is None else upright.transpose(undo)
        assert gap(pixels(encoded(stored, format, exif=exif.tobytes())), upright) < 8


@pytest.mark.parametrize(
    "case",
    [
        "RGB-BMP",
        "RGB-AVIF",
        "RGB-PPM",
        "RGB-JPEG2000",
        "P-GIF",
        "P-PNG",
        "L-JPEG",
        "L-PNG",
        "CMYK-JPEG",
        "CMYK-TIFF",
        "YCbCr-JPEG",
        "LAB-TIFF",
        "RGBA-WEBP",
        "RGBA-HEIF",
        "LA-PNG",
        "1-PNG",
    ],
)
def test_ordinary_modes_and_formats(case):
    mode, format = case.split("-")
    image = blob(0, 64).convert(mode)
    assert gap(pixels(encoded(image, format)), image.convert("RGB")) < 6


def test_transparency_goes_on_white():
    palette = Image.new("P", (20, 20))
    for content in (
        *(encoded(Image.new(m, (20, 20))) for m in ("RGBA", "LA")),
        encoded(palette, transparency=0),
    ):
        assert pixels(content).shape == (20, 20, 3) and (pixels(content) == 255).all()


@pytest.mark.parametrize(
    ("kind", "white", "format"),
    [("<u2", 65535, "PNG"), (">u2", 65535, "TIFF"), ("i4", 65535, "TIFF"), ("f4", 1, "TIFF")],
)
def test_deep_images_are_scaled_and_never_clipped(kind, white, format):
    ramp = np.tile(np.linspace(0, white, 32), (32, 1)).astype(kind)
    row = pixels(encoded(Image.fromarray(ramp), format))[0, :, 0]
    np.testing.assert_allclose(row, np.linspace(0, 255, 32), atol=1)


def test_both_jpeg_decoders_give_the_same_pixels():
    content = encoded(blob(0, 200), "JPEG")
    fast, through_pillow = (decoded(c, header_of(c), 64) for c in (content, content + b"\0"))
    assert fast.shape == (100, 100, 3)
    np.testing.assert_array_equal(fast, through_pillow)


@pytest.mark.filterwarnings("ignore:Image size")
@pytest.mark.parametrize("side", [12_000, 60_000])
def test_an_oversized_image_is_refused_from_its_header(side):
    content = bytearray(encoded(blob(0)))
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    with pytest.raises(ValueError, match="above the limit of 120,000,000 pixels"):
        header_of(bytes(content))


def test_loose_photos_are_aligned_and_those_without_one_face_are_named(tmp_path):
    placed(FACES[0], (900, 400), 180, (640, 90), degrees=15).save(tmp_path / "30_0_0_wide.jpg")
    placed(FACES[1], (500, 500), 150, (60, 250)).save(tmp_path / "30_0_0_square.png")
    FACES[2].resize((170, 170)).save(tmp_path / "30_0_0_tight.png")
    one = placed(FACES[3], (300, 300), 150, (75, 75))
    Image.fromarray(np.hstack([one, one])).save(tmp_path / "30_0_1_two.png")
    blob(0).resize((600, 400)).save(tmp_path / "30_0_1_landscape.jpg")
    blob(1, 300).save(tmp_path / "30_0_1_square_landscape.jpg")
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    Image.fromarray(noise).save(tmp_path / "30_0_1_noise.png")
    dataset = read(tmp_path, settings=AUTO)
    assert dataset.manifest["crop"].tolist() == ["detect", "utkface", "detect"]
    gaps = [gap(face, FACES[n]) for face, n in zip(pixels_of(dataset), (1, 2, 0), strict=True)]
    assert gaps[1] < 1.5 and max(gaps) < 10
    reasons = reasons_of(dataset)
    assert len(reasons) == 4 and all(reason.startswith("no face") for reason in reasons.values())
    assert "several" in reasons["30_0_1_two.png"]


@pytest.mark.parametrize(
    ("crop", "side", "corner"),
    [
        ("utkface", 256, (0, 0)),
        ("fairface", 238, (9, 8)),
        ("fairface_wide", 102, (77, 76)),
        ("ffhq", 165, (47, 72)),
    ],
)
def test_an_aligned_set_is_known_by_its_faces_and_cut_by_a_fixed_box(tmp_path, crop, side, corner):
    for number, face in enumerate(FACES[:24]):
        placed(face, (256, 256), side, corner).save(tmp_path / f"30_0_0_{number:02}.png")
    blob(0, 256).save(tmp_path / "30_0_0_turned_away.png")  # no detector would keep it
    dataset = read(tmp_path, settings=AUTO)
    assert dataset.manifest["crop"].tolist() == [crop] * 25
    assert gap(pixels_of(dataset)[:24], np.stack(FACES[:24])) < 3


def test_an_unlabelled_crop_with_no_face_gets_no_labels(tmp_path):
    for number, face in enumerate([*FACES[:20], blob(0, 64)]):
        face.save(tmp_path / f"{number}.png")
    dataset = read(tmp_path, settings=AUTO)
    assert reasons_of(dataset) == {"20.png": "no face was found"}
    assert set(dataset.manifest["model_labelled"]) == {"race gender age"}


def test_the_recogniser_gives_dlibs_own_embeddings(dlib_weights):
    chips = np.stack([face.resize((150, 150)) for face in FACES[:3]])
    network = dlib.face_recognition_model_v1(str(dlib_weights))
    ours = Recogniser("").network.cpu().of_chips(torch.tensor(chips).permute(0, 3, 1, 2).float())
    np.testing.assert_allclose(ours, [network.compute_face_descriptor(c) for c in chips], atol=1e-4)


def test_two_photos_of_one_person_stay_together_only_if_people_are_found(tmp_path, dlib_weights):
    for number, face in enumerate(FACES[:60]):
        face.save(tmp_path / f"30_0_0_{number}_a.png")
        moved = ImageOps.mirror(face).rotate(5, Image.Resampling.BICUBIC).crop((2, 2, 62, 62))
        ImageEnhance.Brightness(moved).enhance(0.85).save(tmp_path / f"30_0_0_{number}_b.png")

    def together(find_people):
        manifest = read(
            tmp_path, settings=replace(AUTO, crop="utkface", find_people=find_people)
        ).manifest
        assert (
            manifest["person"].nunique() >= 50
        )  # generated strangers are more alike than real ones
        assert manifest.groupby("person")["split"].nunique().max() == 1
        return (manifest["person"][::2].to_numpy() == manifest["person"][1::2].to_numpy()).mean()

    assert together(False) < 0.1 and together(True) > 0.9


def test_a_crowd_that_all_looks_alike_is_not_one_person():
    random = np.random.default_rng(0)
    infants = random.normal(0, 0.35 / 16, (100, 128))  # about 0.35 apart
    adults = random.normal(0, 0.9 / 16, (100, 128))
    again = adults[:1] + random.normal(0, 0.35 / 128**0.5, (1, 128))
    pairs = same_person_pairs(np.vstack([infants, adults, again]).astype(np.float32))
    assert pairs[pairs[:, 0] < pairs[:, 1]].tolist() == [[100, 200]]


def test_no_damage_to_a_file_ends_the_run(tmp_path):
    random = np.random.default_rng(0)
    blob(0).resize((16, 9000)).save(tmp_path / "30_0_0_ribbon.png")
    for format in ("JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "GIF", "BMP", "PPM", "JPEG2000"):
        whole = np.frombuffer(encoded(FACES[0], format), np.uint8)
        for trial in range(20):
            damaged = whole[: len(whole) if trial % 2 else random.integers(1, len(whole))].copy()
            damaged[random.integers(0, min(len(damaged), 300), 3)] = random.integers(0, 256, 3)
            (tmp_path / f"30_0_0_{format}{trial}.jpg").write_bytes(damaged)
    dataset = read(tmp_path, settings=replace(AUTO, crop="utkface"))
    assert len(dataset.manifest) + len(dataset.rejected) == 201 and len(dataset.rejected) > 100
