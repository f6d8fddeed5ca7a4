import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from fairage.core.errors import FairageError
from fairage.data.decode import decode_face
from fairage.data.faces import Faces
from fairage.data.ingest import IngestSettings, ingest
from fairage.data.names import labels_from_name
from fairage.data.splits import SplitSettings, assign_splits
from fairage.profile.counts import cell_counts, race_by
from tests.tiny import INGEST, SIZE, blob, encoded, write_blobs


@pytest.mark.parametrize(
    "name", ["24_0_1_20170116220224657 .jpg", "a/24_0_1_2017.jpg.chip.jpg", "24_0_1_x.PNG"]
)
def test_odd_but_readable_names(name):
    assert labels_from_name(name) == (24, "male", "black")


@pytest.mark.parametrize(
    "name",
    ["61_3_20170109150557335.jpg", "61_1_20170109142408075.jpg", "53__0_2017.jpg", "500_0_0_1.jpg"],
)
def test_labels_are_never_guessed(name):
    with pytest.raises(ValueError, match="name"):
        labels_from_name(name)


def test_every_file_is_read_or_rejected_with_a_reason(tmp_path):
    (tmp_path / "José 王").mkdir()
    blob(0).save(tmp_path / "José 王/30_1_2_é 1.jpg")
    (tmp_path / "30_0_0_empty.jpg").touch()
    (tmp_path / "30_0_0_text.jpg").write_text("hello")
    (tmp_path / "30_0_0_cut.jpg").write_bytes(encoded(blob(1, 200), "JPEG")[:1500])
    blob(2).resize((90, 40)).save(tmp_path / "30_0_0_wide.png")
    blob(3).save(tmp_path / "holiday.png")
    faces, rejected = ingest(tmp_path, INGEST)
    assert faces.table["file"].tolist() == ["José 王/30_1_2_é 1.jpg"]
    expected = ["truncated", "empty", "not an image", "not a square", "AGE_GENDER_RACE"]
    assert all(word in reason for word, reason in zip(expected, rejected["reason"], strict=True))


def test_an_unusable_source_stops_with_the_cause(tmp_path):
    with pytest.raises(FairageError, match="does not exist"):
        ingest(tmp_path / "missing", INGEST)
    with pytest.raises(FairageError, match="has no files"):
        ingest(tmp_path, INGEST)
    blob(0).save(tmp_path / "me.png")
    with pytest.raises(FairageError, match="AGE_GENDER_RACE"):
        ingest(tmp_path, INGEST)
    with pytest.raises(FairageError, match="not a whole zip or tar"):
        ingest(tmp_path / "me.png", INGEST)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_the_same_store_as_its_folder(tmp_path, kind):
    write_blobs(tmp_path / "faces", range(20))
    archive = shutil.make_archive(str(tmp_path / "archive"), kind, tmp_path, "faces")
    from_folder, from_archive = (ingest(tmp_path / s, INGEST)[0] for s in ("faces", archive))
    from_archive.save(tmp_path / "store.parquet")
    stored = Faces.load(tmp_path / "store.parquet")
    np.testing.assert_array_equal(stored.pixels, from_folder.pixels)
    pd.testing.assert_frame_equal(*(x.table.drop(columns="file") for x in (stored, from_folder)))


def test_exif_orientation_transparency_and_16_bits():
    exif = Image.Exif()
    exif[0x0112] = 6
    turned = encoded(blob(0).transpose(Image.Transpose.ROTATE_90), exif=exif)
    np.testing.assert_array_equal(decode_face(turned, SIZE), blob(0))
    assert (decode_face(encoded(Image.new("RGBA", (40, 40))), SIZE) == 255).all()
    ramp = np.tile(np.linspace(0, 65535, SIZE).astype(np.uint16), (SIZE, 1))
    decoded = decode_face(encoded(Image.fromarray(ramp)), SIZE)
    np.testing.assert_allclose(decoded[0, :, 0], np.linspace(0, 255, SIZE), atol=1)


def test_a_new_copy_follows_its_original_and_nothing_moves(tmp_path):
    write_blobs(tmp_path, range(60))
    before = ingest(tmp_path, INGEST)[0].table
    for seed in range(60):
        copy = blob(seed, 80) if seed % 2 else ImageOps.mirror(blob(seed))
        copy.save(tmp_path / f"50_0_0_copy{seed}.jpg", quality=90)
    write_blobs(tmp_path, range(60, 80))
    after = ingest(tmp_path, INGEST, before)[0].table.set_index("file")["split"]
    assert set(before["split"]) == {"train", "validation", "test"}
    for file, split in zip(before["file"], before["split"], strict=True):
        seed = file.removesuffix(".png").split("_")[3]
        assert after[file] == after[f"50_0_0_copy{seed}.jpg"] == split


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 8), min_size=1, max_size=30), st.data())
def test_new_images_never_join_two_sides(people, data):
    hashes = [f"image{row}" for row in range(len(people))]
    sides = st.sampled_from(["train", "validation", "test"])
    earlier = data.draw(st.dictionaries(st.sampled_from(hashes), sides))
    manifest = pd.DataFrame({"sha256": hashes, "person": list(map(str, people))})
    manifest["split"] = assign_splits(manifest, INGEST.split, earlier)
    old = manifest["sha256"].isin(earlier)
    assert dict(zip(manifest["sha256"][old], manifest["split"][old], strict=True)) == earlier
    for person in manifest["person"][~old & (manifest["split"] != "unused")]:
        assert manifest["split"][manifest["person"] == person].nunique() == 1


def test_utkface_has_its_published_counts_and_no_leak(shared):
    settings = IngestSettings(size=64, split=SplitSettings(validation=0.1, test=0.1, seed=0))
    faces, rejected = ingest(shared / "data/UTKFace.tar.gz", settings)
    assert len(rejected) == 3
    counts = race_by(cell_counts(faces.table), "gender").to_numpy().tolist()
    assert counts == [[5477, 4601], [2318, 2208], [1575, 1859], [2261, 1714], [760, 932]]

    def standardised(split):
        grey = faces.split(split).pixels.mean(3, dtype=np.float32)
        small = grey.reshape(-1, 16, 4, 16, 4).mean((2, 4)).reshape(-1, 256)
        return (small - small.mean(1, keepdims=True)) / small.std(1, keepdims=True)

    assert (standardised("test") @ standardised("train").T / 256).max() < 0.99001
