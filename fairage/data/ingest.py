"""Read sources into a manifest of labelled, split faces, and list what was set aside."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import RACES
from fairage.core.pixels import Pixels
from fairage.core.shipped import PACKAGE
from fairage.core.storage import file_sha256
from fairage.core.workers import Workers
from fairage.data.cache import FaceCache
from fairage.data.copies import copy_groups
from fairage.data.crop_files import Reading
from fairage.data.faces import Faces
from fairage.data.inventory import take_inventory
from fairage.data.labels import AGE_COLUMNS, in_one_vocabulary, parsed_labels
from fairage.data.matching import match_labels
from fairage.data.people import OPT_OUT, person_groups
from fairage.data.screening import mark_blanks, mark_faceless
from fairage.data.settings import IngestSettings
from fairage.data.splits import assign_splits
from fairage.data.vocabulary import ATTRIBUTES, UNKNOWN

MANIFEST_COLUMNS = [
    *("file", "age", "age_band", "gender", "race", "sha256", "person", "split", "synthetic"),
    *("dataset", "age_low", "age_high", "given_race", "given_person", "given_split"),
    *("model_labelled", "copy_group", "width", "height", "crop", "face_pixels"),
]
_SHAPES_THE_PIXELS = (
    *(f"data/{name}.py" for name in ("align", "cache", "crop_files", "cropper", "crops", "decode")),
    *("models/aligner.py", "shipped/aligner.safetensors"),
)


@dataclass(frozen=True)
class Dataset:
    manifest: pd.DataFrame  # a row per usable image
    rejected: pd.DataFrame  # a row per other file: `file`, `reason`, and ATTRIBUTES where known
    cache: FaceCache

    def batches(self, rows: pd.DataFrame) -> Iterator[Pixels]:
        """The faces of these rows of the manifest."""
        return self.cache.batches(rows["sha256"])

    def faces(self, rows: pd.DataFrame | None = None) -> Faces:
        """The same, all in memory. By default, those of the whole manifest."""
        rows = self.manifest if rows is None else rows.reset_index(drop=True)
        return Faces(rows, np.concatenate(list(self.batches(rows))))


def ingest(
    sources: Sequence[str | Path],
    settings: IngestSettings,
    cache_folder: Path,
    earlier_manifest: pd.DataFrame | None = None,
    vocabulary: tuple[str, ...] | None = None,
    cluster: Workers | None = None,
) -> Dataset:
    """Images in `earlier_manifest` keep their split, unless it was made with other settings.

    Races are put in `vocabulary`, or else in the finest that the sources share. The `cluster`
    decodes and crops, in place of this machine's cores.
    """
    if not sources:
        raise FairageError("Name at least one source.")
    recogniser = None
    if settings.find_people:
        from fairage.data.embeddings import Recogniser  # loads torch

        recogniser = Recogniser(OPT_OUT)
    cache = FaceCache(cache_folder, settings.size, settings.frame, _cache_key(settings))
    names = list(map(str, sources))
    files, absent = _read_files(names, settings, cache, cluster)
    small = mark_blanks(files, cache)
    unlabelled = _lacking(files)
    small = small[mark_faceless(files, unlabelled.any(axis=1), cache)]
    if unlabelled["race"].any():
        vocabulary = RACES  # the teacher's
    rejected = _rejected(files, absent, vocabulary)
    usable = files["problem"] == ""
    if not usable.any():
        cause = (
            f"most often, {rejected['reason'].mode()[0]}" if len(rejected) else "it has no files"
        )
        raise FairageError(f"{', '.join(names)} has no usable face: {cause}.")

    manifest = files[usable].reset_index(drop=True)
    _add_model_labels(manifest, unlabelled[usable].reset_index(drop=True), cache)
    manifest["race"] = in_one_vocabulary(manifest["race"], vocabulary)
    copies = copy_groups(small)
    manifest["copy_group"] = _named_by_first_hash(manifest, copies)
    manifest["person"] = _named_by_first_hash(
        manifest, person_groups(manifest, copies, cache, recogniser)
    )
    split_by = {"size": settings.size, "split": asdict(settings.split)}
    earlier = {}
    if earlier_manifest is not None and earlier_manifest.attrs["settings"] == split_by:
        earlier = dict(
            zip(*(earlier_manifest[c].tolist() for c in ("sha256", "split")), strict=True)
        )
    manifest["split"] = assign_splits(manifest, settings.split, earlier)
    manifest = manifest.assign(synthetic=False)[MANIFEST_COLUMNS]
    manifest.attrs = {
        "settings": split_by,
        "find_people": settings.find_people,
        "frame": settings.frame,
    }
    return Dataset(manifest, rejected, cache)


def _cache_key(settings: IngestSettings) -> str:
    code = [file_sha256(PACKAGE / file) for file in _SHAPES_THE_PIXELS]
    return hashlib.sha256(
        repr([settings.size, settings.frame, settings.crop, code]).encode()
    ).hexdigest()


def _read_files(
    sources: list[str], settings: IngestSettings, cache: FaceCache, cluster: Workers | None
) -> tuple[pd.DataFrame, list[tuple[str, str]]]:
    """A row per file that is no label table, with its labels, its reading and any `problem`."""
    matched, absent = match_labels(take_inventory(sources, settings, cache, cluster))
    hashes = matched["sha256"].tolist()
    cache.keep_only(set(hashes))
    readings = pd.DataFrame(
        [cache.readings.get(h, Reading()) for h in hashes], columns=Reading._fields
    )
    is_image = (matched["problem"] == "") & (readings["width"] > 0)
    labels = parsed_labels(matched.where(is_image, ""), settings.rename)
    problem = matched["problem"]
    for later in (readings["problem"], matched["stray"], labels["problem"]):
        problem = problem.where(problem != "", later)
    several = matched["dataset"].nunique() > 1
    files = pd.concat(
        [matched[["dataset", "sha256"]], labels, readings.drop(columns="problem")], axis=1
    )
    files = files.assign(
        file=matched["dataset"] + "/" + matched["name"] if several else matched["name"],
        race=labels["given_race"],
        problem=problem,
    )
    # Sorted, so that a folder and an archive of it give the same manifest.
    return files.sort_values(["file", "sha256"], ignore_index=True), absent


def _lacking(files: pd.DataFrame) -> pd.DataFrame:
    """Per file and attribute, whether its whole source is without that label."""
    return (files[list(ATTRIBUTES)] == UNKNOWN).groupby(files["dataset"]).transform("all")


def _rejected(
    files: pd.DataFrame, absent: list[tuple[str, str]], vocabulary: tuple[str, ...] | None
) -> pd.DataFrame:
    files = files.assign(race=in_one_vocabulary(files["race"], vocabulary))
    refused = files[files["problem"] != ""].rename(columns={"problem": "reason"})
    listed = pd.DataFrame(absent, columns=["file", "reason"], dtype=str)
    both = pd.concat([refused[["file", "reason", *ATTRIBUTES]], listed]).fillna(UNKNOWN)
    return both.sort_values(["file", "reason"], ignore_index=True)


def _add_model_labels(manifest: pd.DataFrame, lacking: pd.DataFrame, cache: FaceCache) -> None:
    manifest["model_labelled"] = ""
    rows = manifest.index[lacking.any(axis=1)]
    if rows.empty:
        return
    from fairage.data.model_labels import guessed_labels  # loads torch

    guesses = guessed_labels(cache.batches(manifest["sha256"][rows]), len(rows)).set_axis(rows)
    for attribute in ATTRIBUTES:
        columns = AGE_COLUMNS if attribute == "age_band" else [attribute]
        chosen = manifest.index[lacking[attribute]]
        manifest.loc[chosen, columns] = guesses.loc[chosen, columns]
        manifest.loc[chosen, "model_labelled"] += f" {attribute.removesuffix('_band')}"
    manifest["model_labelled"] = manifest["model_labelled"].str.strip()


def _named_by_first_hash(manifest: pd.DataFrame, groups: np.ndarray) -> pd.Series:
    ranks, hashes = pd.factorize(manifest["sha256"].str[:16], sort=True)
    return pd.Series(hashes[pd.Series(ranks).groupby(groups).transform("min")])
