"""Aged photos against real ones of the same people: python -m benchmarks.fgnet FGNET.

FGNET is a folder or archive of FG-NET's photos, named as 001A02.JPG for person 1 at age 2.
Each photo is aged, as `fairage age` does it, to the age of each other photo of its person that
lies ten years or more away.
"""

import argparse
import io
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from PIL import Image

from fairage import api
from fairage.core.pixels import Pixels
from fairage.core.shipped import SHIPPED_ARMS
from fairage.data.crops import cut
from fairage.data.sources import source_files
from fairage.evaluate.identity import DLIB, IdentityModel, likeness
from fairage.evaluate.judges import BuiltInJudge
from fairage.fairness.intervals import PersonBootstrap
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model

LEAST_GAP, SIDE = 10, 128
NOTHING = "doing nothing"
MEASURES = ("identity_distance", "identity_verified", "rank_1", "age_error")


def portraits(source: str, ager: api.Ager) -> Iterator[tuple[str, int, api.Portrait | None]]:
    for file in source_files(source):
        if found := re.search(r"(\d{3})A(\d\d)\w*\.jpg$", file.name, re.IGNORECASE):
            try:
                portrait = ager.open(Image.open(io.BytesIO(file.content)))
            except api.FairageError:
                portrait = None
            yield found[1], int(found[2]), portrait


def versions(portrait: api.Portrait, ages: list[int]) -> Iterator[tuple[str, Pixels]]:
    def faces(photos: list[Pixels]) -> Pixels:
        return np.stack([cut(photo, portrait.boxes[0], SIDE) for photo in photos])

    yield NOTHING, faces([portrait.photo.pixels])
    for model in portrait.ager.models:
        yield model.name, faces(list(portrait.at_ages(ages, model)))


def main(source: str) -> None:
    ager = api.Ager(api.AgeSettings(models=SHIPPED_ARMS))
    photos = pd.DataFrame(portraits(source, ager), columns=["person", "age", "portrait"])
    print(f"{photos['portrait'].notna().sum()} of {len(photos)} photos give a result")
    photos = photos.dropna(ignore_index=True)
    recogniser, judge = IdentityModel(DLIB), BuiltInJudge(shipped_model("judge", Classifier))
    crops = np.concatenate([next(versions(portrait, []))[1] for portrait in photos["portrait"]])
    real, parts = recogniser.embeddings(crops), []
    errors = (judge.verdicts(crops)["judged_age"] - photos["age"]).abs()
    print(f"The judge's age error on the real photos: {errors.mean():.1f} years")
    for number, (person, age, portrait) in enumerate(photos.to_numpy()):
        others = photos[(photos["person"] == person) & (abs(photos["age"] - age) >= LEAST_GAP)]
        for name, faces in versions(portrait, others["age"].tolist()) if len(others) else ():
            found = np.broadcast_to(recogniser.embeddings(faces), (len(others), real.shape[1]))
            scores = likeness(real[others.index], found)
            to_all = np.linalg.norm(found[:, None] - real[photos["person"] != person], axis=2)
            judged = judge.verdicts(faces)["judged_age"].to_numpy()
            scores = scores.assign(
                rank_1=1.0 * (scores["identity_distance"] < to_all.min(axis=1)),
                age_error=abs(judged - others["age"].to_numpy()),
            )
            parts.append(scores.assign(model=name, person=person, photo=number, to=others.index))
    report(pd.concat(parts).set_index(["model", "person", "photo", "to"]))


def report(pairs: pd.DataFrame) -> None:
    """Each mean, and each model's paired difference from doing nothing."""
    bootstrap = PersonBootstrap(pairs.reset_index()["person"])
    tables = {name: pairs.loc[name] for name in (NOTHING, *SHIPPED_ARMS)}
    tables |= {f"{name} minus that": tables[name] - tables[NOTHING] for name in SHIPPED_ARMS}
    for name, table in tables.items():
        cells = []
        for measure in MEASURES:
            rows = table[measure].rename("value").reset_index()
            ends = tuple(rows["value"].quantile([0.025, 0.975]))
            mean = bootstrap.means(rows, [], ends).iloc[0]
            cells.append(f"{measure} {mean['value']:.3f} ({mean['low']:.3f} to {mean['high']:.3f})")
        print(f"{name}, {mean['n']:.0f} pairs of {mean['people']:.0f} people:", *cells, sep="\n  ")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    main(**vars(parser.parse_args()))
