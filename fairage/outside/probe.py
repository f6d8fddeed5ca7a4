"""`fairage probe`: a balanced set of source faces, and the table of pairs to fill."""

import hashlib
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES
from fairage.core.shipped import SHIPPED
from fairage.core.storage import atomic, write_csv
from fairage.data.decode import decoded, header_of
from fairage.data.faces import in_turn
from fairage.data.ingest import Dataset, ingest
from fairage.data.settings import IngestSettings
from fairage.data.sources import source_files
from fairage.data.splits import HELD_OUT
from fairage.data.vocabulary import UNKNOWN
from fairage.evaluate.detection import faces_found
from fairage.evaluate.training_hashes import seen_in_training
from fairage.outside.settings import ProbeSettings

PAIRS = "pairs.csv"


class Probe(NamedTuple):
    pairs: pd.DataFrame
    groups: pd.DataFrame  # per race and gender: `people`, and how many were dropped for each reason
    model_labelled: bool


def probe(
    *sources: str | Path,
    out: str | Path,
    reading: IngestSettings | None = None,
    settings: ProbeSettings | None = None,
) -> Probe:
    """Write `sources/`, an empty `aged/` and `pairs.csv` into `out`, which must be new or empty."""
    out, settings = Path(out).expanduser(), settings or ProbeSettings()
    names = list(map(str, sources))
    if out.exists() and any(out.iterdir()):
        raise FairageError(
            f"{out} is not empty, and may hold your model's outputs. Name a new folder."
        )
    with tempfile.TemporaryDirectory() as cache:
        dataset = ingest(names, reading or IngestSettings(), Path(cache), vocabulary=RACES)
        chosen, groups = _chosen(dataset, settings.people_per_group)
    if chosen.empty:
        raise FairageError(
            "No face can be a source: each lacks a race or gender, is not found by the detector, "
            "or was seen by a shipped model in training."
        )
    # Numbers, as a file's name could tell the model or its raters the label.
    chosen = chosen.sort_values("sha256", ignore_index=True)
    stems = (chosen.index + 1).astype(str).str.zfill(4)
    _write_images(names, dict(zip(chosen["sha256"], stems, strict=True)), out / "sources")
    known_age = chosen["age"].astype("string").fillna(chosen["age_band"].replace(UNKNOWN, ""))
    pairs = chosen[["race", "gender"]].assign(person=stems, source_age=known_age)
    pairs = pairs.merge(pd.DataFrame({"target_age": sorted(settings.ages)}), how="cross")
    pairs = pairs.assign(
        source="sources/" + pairs["person"] + ".png",
        aged="aged/" + pairs["person"] + pairs["target_age"].map("_{:03}.png".format),
        model=settings.model,
    )[["source", "aged", "target_age", "race", "gender", "person", "source_age", "model"]]
    (out / "aged").mkdir()
    write_csv(out / PAIRS, pairs)
    return Probe(pairs, groups, bool((chosen["model_labelled"] != "").any()))


def _chosen(dataset: Dataset, wanted: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Per group, people of each age band in turn, from the source's own held-out split if any."""
    manifest = dataset.manifest
    held_out = manifest["given_split"].isin(HELD_OUT)
    people = manifest[held_out | ~held_out.any()].sort_values("sha256").drop_duplicates("person")
    chosen, groups = [], []
    foreign = sorted(set(people["race"]) - {*RACES, UNKNOWN})
    for race in (*RACES, *foreign):
        for gender in GENDERS:
            group = people[(people["race"] == race) & (people["gender"] == gender)]
            seen = np.zeros(len(group), bool)
            if len(group):
                pixels = dataset.faces(group).pixels
                seen = seen_in_training(pixels, sorted(SHIPPED.glob("*.safetensors")))
            found, tried = _first_found(dataset, in_turn(group[~seen], "age_band"), wanted)
            chosen.append(found)
            groups.append((race, gender, len(found), int(seen.sum()), tried - len(found)))
    columns = ["race", "gender", "people", "seen_in_training", "no_face"]
    return pd.concat(chosen), pd.DataFrame(groups, columns=columns)


def _first_found(dataset: Dataset, rows: pd.DataFrame, wanted: int) -> tuple[pd.DataFrame, int]:
    """The first rows in which the detector finds a face, and how many it took to get them."""
    found: list[bool] = []
    while sum(found) < wanted and len(found) < len(rows):
        block = rows.iloc[len(found) : len(found) + wanted - sum(found)]
        found += [hit for pixels in dataset.batches(block) for hit in faces_found(pixels)]
    return rows.iloc[np.flatnonzero(found)], len(found)


def _write_images(sources: Sequence[str], stems: dict[str, str], folder: Path) -> None:
    """Whole and upright, so that a model can align them in its own way, and without metadata."""
    for file in (file for source in sources for file in source_files(source)):
        if stem := stems.pop(hashlib.sha256(file.content).hexdigest(), None):
            header = header_of(file.content)
            with atomic(folder / f"{stem}.png") as scratch:
                Image.fromarray(decoded(file.content, header, min(header.size))).save(scratch)
        if not stems:
            return
    raise FairageError("A source changed while it was being read.")
