"""Sources, the cache and the split."""

import io
import json
import shutil
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from botocore.exceptions import ClientError
from hypothesis import given, settings
from hypothesis import strategies as st
from moto.s3.responses import S3Response
from PIL import ImageOps

from fairage.core.errors import FairageError
from fairage.core.labels import RACES
from fairage.data import crop_files, sources
from fairage.data import s3 as s3_module
from fairage.data.copies import copy_groups, thumbnails
from fairage.data.faces import Faces, label_years, stored_pixels
from fairage.data.ingest import ingest
from fairage.data.splits import assign_splits
from fairage.data.store import write_store
from tests.tiny import INGEST, SPLIT, blob, encoded, pixels_of, read, reasons_of, write_blobs


def test_every_file_is_read_or_rejected_with_a_reason(tmp_path):
    (tmp_path / "José 王").mkdir()
    blob(0).save(tmp_path / "José 王/30_1_2_é 1.jpg")
    (tmp_path / "30_0_0_link.jpg").symlink_to("gone")
    (tmp_path / "linked").symlink_to("José 王")
    files = {
        "30_0_0_empty.jpg": (b"", "empty"),
        "30_0_0_text.jpg": (b"hello", "not an image"),
        "30_0_0_cut.jpg": (encoded(blob(1, 200), "JPEG")[:1500], "truncated"),
        "30_0_0_cut.png": (encoded(blob(1, 200))[:1500], "damaged"),
        "30_0_0_dot.png": (encoded(blob(1, 4)), "below the least side"),
        "30_0_0_blank.png": (encoded(blob(1).point(lambda _: 90)), "no face"),
        "500_0_0_1.png": (encoded(blob(2)), "above 125"),
        "61_1_20170109142408075.jpg": (encoded(blob(3)), "AGE_GENDER_RACE"),
        "holiday.png": (encoded(blob(4)), "AGE_GENDER_RACE"),
        "._30_0_0_1.jpg": (b"\0\5", "macOS"),
        "notes.csv": (b"a,b\n1,2", "not a label table"),
        "old.zip": (b"PK", "an archive"),
        "cut.parquet": (b"PAR1", "not a whole Parquet"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    dataset = read(tmp_path)
    assert dataset.manifest["file"].tolist() == ["José 王/30_1_2_é 1.jpg"]
    reasons = reasons_of(dataset)
    assert set(reasons) == {*files, "30_0_0_link.jpg", "linked"}
    assert [name for name, (_, word) in files.items() if word not in reasons[name]] == []


def test_an_unusable_source_stops_with_the_cause(tmp_path):
    with pytest.raises(FairageError, match="does not exist"):
        read(tmp_path / "missing")
    with pytest.raises(FairageError, match="has no files"):
        read(tmp_path)
    (tmp_path / "me.png").write_text("no picture")
    with pytest.raises(FairageError, match="no usable face: most often, not an image"):
        read(tmp_path)
    with pytest.raises(FairageError, match="not a whole zip or tar"):
        read(tmp_path / "me.png")


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar", "zstdtar"])
def test_an_archive_gives_the_same_store_as_its_folder_unless_it_is_cut(tmp_path, kind):
    write_blobs(tmp_path / "faces", range(20))
    archive = tmp_path / shutil.make_archive(str(tmp_path / "all"), kind, tmp_path, "faces")
    from_folder = read(tmp_path / "faces")
    write_store(tmp_path / "store.parquet", read(archive))
    stored = Faces.load(tmp_path / "store.parquet")
    np.testing.assert_array_equal(stored.pixels, pixels_of(from_folder))
    np.testing.assert_array_equal(*stored_pixels(tmp_path / "store.parquet"), stored.pixels)
    tables = (t.drop(columns=["file", "dataset"]) for t in (stored.table, from_folder.manifest))
    pd.testing.assert_frame_equal(*tables)
    archive.write_bytes(archive.read_bytes()[: 20 * 512])
    with pytest.raises(FairageError, match="not a whole"):
        read(archive)


def test_a_damaged_zstd_entry_is_set_aside(tmp_path):
    with zipfile.ZipFile(tmp_path / "faces.zip", "w", zipfile.ZIP_ZSTANDARD) as archive:
        for seed in range(2):
            archive.writestr(f"20_0_0_{seed}.png", encoded(blob(seed)))
    content, frame_start = (tmp_path / "faces.zip").read_bytes(), bytes.fromhex("28b52ffd")
    (tmp_path / "faces.zip").write_bytes(content.replace(frame_start, bytes(4), 1))
    assert "cannot be read" in reasons_of(read(tmp_path / "faces.zip"))["20_0_0_0.png"]


def test_archive_entries_that_point_outside_are_refused(tmp_path):
    names = ["../20_0_0_up.png", str(tmp_path / "20_0_0_root.png"), "20_0_0_fine.png"]
    with tarfile.open(tmp_path / "faces.tar", "w") as archive:
        for seed, name in enumerate(names):
            entry, content = tarfile.TarInfo(name), encoded(blob(seed))
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
        link = tarfile.TarInfo("20_0_0_link.png")
        link.type, link.linkname = tarfile.SYMTYPE, "../elsewhere"
        archive.addfile(link)
    dataset = read(tmp_path / "faces.tar")
    assert dataset.manifest["file"].tolist() == names[2:] and len(dataset.rejected) == 3
    assert [path.name for path in tmp_path.iterdir()] == ["faces.tar"]


def test_an_archive_that_unpacks_to_too_much_is_refused_from_its_headers(tmp_path, monkeypatch):
    header = tarfile.TarInfo("20_0_0_1.png")
    header.size = 5_000_000_000
    (tmp_path / "bomb.tar").write_bytes(header.tobuf() + bytes(2048))
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("20_0_0_1.png", bytes(2_000_000))
    monkeypatch.setattr(sources, "ALWAYS_ALLOWED_BYTES", 1_000_000)
    for name in ("bomb.tar", "bomb.zip"):
        with pytest.raises(FairageError, match="100 times"):
            read(tmp_path / name)


def test_hugging_face_parquet_with_class_labels(tmp_path):
    features = {
        "age": {"names": ["0-2", "more than 70"], "_type": "ClassLabel"},
        "gender": {"names": ["Male", "Female"], "_type": "ClassLabel"},
        "race": {"names": ["East Asian", "Indian", "Black"], "_type": "ClassLabel"},
    }
    images = [
        {"bytes": content, "path": None} for content in (encoded(blob(0)), encoded(blob(1)), None)
    ]
    table = pa.table({"image": images, "age": [1, 0, 0], "gender": [1, 0, 0], "race": [0, -1, 2]})
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    file = tmp_path / "validation-00000-of-00001.parquet"
    pq.write_table(table.replace_schema_metadata(metadata), file)
    for source in (file, tmp_path):
        dataset = read(source)
        assert dataset.manifest[
            ["age_band", "gender", "race", "given_split"]
        ].to_numpy().tolist() == [
            ["70+", "female", "east asian", "validation"],
            ["0-2", "male", "unknown", "validation"],
        ]
        assert reasons_of(dataset) == {f"{file.name}/2": "the row holds no image bytes"}


def test_an_s3_prefix_is_listed_in_pages_and_survives_passing_faults(s3, tmp_path, monkeypatch):
    write_blobs(tmp_path / "faces", range(12))
    s3.create_bucket(Bucket="data")
    for file in (tmp_path / "faces").iterdir():
        s3.upload_file(str(file), "data", f"faces/{file.name}")
    s3.put_object(Bucket="data", Key="faces2/20_0_0_other.png", Body=encoded(blob(99)))
    s3.upload_file(
        shutil.make_archive(str(tmp_path / "f"), "zip", tmp_path / "faces"), "data", "f.zip"
    )
    monkeypatch.setenv("MOTO_S3_DEFAULT_MAX_KEYS", "5")
    requests, answer = [], S3Response.key_response

    def flaky(self, request, url, headers):
        requests.append(url)
        if "3_1_3_3" in url and requests.count(url) < 3:
            return 503, {}, "<Error><Code>SlowDown</Code></Error>"
        return answer(self, request, url, headers)

    monkeypatch.setattr(S3Response, "key_response", flaky)
    assert s3.list_objects_v2(Bucket="data")["IsTruncated"]
    expected = read(tmp_path / "faces").manifest
    pd.testing.assert_frame_equal(read("s3://data/faces").manifest, expected)
    assert sum("3_1_3_3" in url for url in requests) > 2
    assert read("s3://data/f.zip").manifest["sha256"].equals(expected["sha256"])
    with pytest.raises(FairageError, match="s3://absent cannot be read"):
        read("s3://absent/faces")


@pytest.mark.parametrize(("code", "stops"), [("403", False), ("503", True)])
def test_a_forbidden_object_is_set_aside_but_an_outage_stops_the_run(s3, monkeypatch, code, stops):
    s3.create_bucket(Bucket="faults")
    for seed in range(2):
        s3.put_object(Bucket="faults", Key=f"20_0_0_{seed}.png", Body=encoded(blob(seed)))
    download = s3_module.Bucket.download

    def failing(self, key, file):
        if key.endswith("1.png"):
            with self._explained():
                raise ClientError({"Error": {"Code": code}}, "GetObject")
        download(self, key, file)

    monkeypatch.setattr(s3_module.Bucket, "download", failing)
    if stops:
        with pytest.raises(FairageError, match="503"):
            read("s3://faults")
    else:
        assert "403" in reasons_of(read("s3://faults"))["20_0_0_1.png"]


def test_only_new_images_are_decoded_and_removed_ones_are_erased(tmp_path, monkeypatch):
    folder, cache, decoded = tmp_path / "faces", tmp_path / "cache", []
    decode = crop_files.decoded
    monkeypatch.setattr(crop_files, "decoded", lambda *a: decoded.append(1) or decode(*a))
    write_blobs(folder, range(100))
    ingest([folder], INGEST, cache)
    write_blobs(folder, [100])
    (folder / "7_1_2_7.png").unlink()
    (folder / "8_0_3_8.png").rename(folder / "9_0_3_relabelled.png")
    assert np.asarray(blob(7)).tobytes() in (cache / "pixels.raw").read_bytes()
    again = ingest([folder], INGEST, cache)
    assert len(decoded) == 101
    assert np.asarray(blob(7)).tobytes() not in (cache / "pixels.raw").read_bytes()
    fresh = read(folder)
    pd.testing.assert_frame_equal(again.manifest, fresh.manifest)
    np.testing.assert_array_equal(pixels_of(again), pixels_of(fresh))


def test_copy_groups_are_those_of_comparing_every_pair():
    random = np.random.default_rng(0)
    originals = np.stack([np.asarray(blob(seed)) for seed in range(1500)])
    noise = random.normal(size=originals.shape) * random.uniform(5, 25, (1500, 1, 1, 1))
    copies = (originals + noise).clip(0, 255).astype(np.uint8)
    small = thumbnails(np.concatenate([originals, copies[:750], copies[750:, :, ::-1]]))
    views = (np.tensordot(small, view, [(1, 2), (1, 2)]) for view in (small, small[:, :, ::-1]))
    groups, pairs = copy_groups(small), np.argwhere(np.maximum(*views) > 0.99)
    linked = pairs[pairs[:, 0] < pairs[:, 1]]
    assert 300 < len(linked) < 1200  # so that many lie at the threshold
    assert (groups[linked[:, 0]] == groups[linked[:, 1]]).all()
    assert len(set(groups)) == len(small) - len(linked)


def test_a_new_copy_follows_its_original_and_nothing_moves(tmp_path):
    write_blobs(tmp_path, range(60))
    before = read(tmp_path).manifest
    for seed in range(60):
        copy = blob(seed, 80) if seed % 2 else ImageOps.mirror(blob(seed))
        copy.save(tmp_path / f"50_0_0_copy{seed}.jpg", quality=90)
    write_blobs(tmp_path, range(60, 80))
    after = read(tmp_path, earlier_manifest=before).manifest.set_index("file")["split"]
    assert set(before["split"]) == {"train", "validation", "test"}
    for file, split in zip(before["file"], before["split"], strict=True):
        seed = file.removesuffix(".png").split("_")[3]
        assert after[file] == after[f"50_0_0_copy{seed}.jpg"] == split


def test_a_manifest_of_the_first_format_still_holds_the_split(tmp_path):
    write_blobs(tmp_path, range(20))
    columns = ["file", "age", "gender", "race", "sha256", "age_band", "person", "synthetic"]
    old = read(tmp_path).manifest[columns].assign(split="test")
    old.attrs = {"settings": {"size": 32, "split": {"validation": 0.2, "test": 0.2, "seed": 0}}}
    assert set(read(tmp_path, earlier_manifest=old).manifest["split"]) == {"test"}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 8), min_size=1, max_size=30), st.data())
def test_new_images_never_join_two_sides(people, data):
    hashes = [f"image{row}" for row in range(len(people))]
    sides = st.sampled_from(["train", "validation", "test"])
    earlier = data.draw(st.dictionaries(st.sampled_from(hashes), sides))
    manifest = pd.DataFrame({"sha256": hashes, "person": list(map(str, people)), "dataset": "d"})
    manifest["given_split"] = [data.draw(sides | st.just("")) for _ in people]
    manifest["split"] = assign_splits(manifest, SPLIT, earlier)
    old = manifest["sha256"].isin(earlier)
    assert dict(zip(manifest["sha256"][old], manifest["split"][old], strict=True)) == earlier
    for person in manifest["person"][~old & (manifest["split"] != "unused")]:
        assert manifest["split"][manifest["person"] == person].nunique() == 1


def test_a_sources_own_split_is_kept_and_the_missing_side_is_drawn(tmp_path):
    write_blobs(tmp_path / "train", range(60))
    write_blobs(tmp_path / "val", range(59, 70))
    splits = read(tmp_path).manifest.set_index("file")["split"]
    assert splits.pop("train/59_1_4_59.png") == "validation"
    assert set(splits.filter(like="val/")) == {"validation"}
    assert set(splits.filter(like="train/")) == {"train", "test"}
    shutil.rmtree(tmp_path / "train")
    assert "train" in set(read(tmp_path).manifest["split"])


def test_the_store_trains_on_a_bands_middle_and_refuses_races_that_models_lack(tmp_path):
    write_blobs(tmp_path / "faces", [0])
    for seed in (1, 2):
        blob(seed).save(tmp_path / f"faces/{seed}.png")
    table = "file,age,gender,race\n1.png,20-29,f,Latino\n2.png,70+,m,{}\n"
    (tmp_path / "faces/labels.csv").write_text(table.format("Black"))
    write_store(tmp_path / "store.parquet", read(tmp_path / "faces", vocabulary=RACES))
    stored = Faces.load(tmp_path / "store.parquet").table
    assert label_years(stored).tolist() == [0, 24.5, 77.5]
    assert stored["race"].tolist() == ["white", "other", "black"]
    (tmp_path / "faces/labels.csv").write_text(table.format("Maori"))
    with pytest.raises(FairageError, match="maori: other"):
        write_store(tmp_path / "store.parquet", read(tmp_path / "faces", vocabulary=RACES))
