"""Measure the shipped teacher's confusion: python -m scripts.ship_confusion WORKSPACE FAIRFACE.

Portraits are the validation split of a workspace of UTKFace alone. Snapshots are the
training images of FairFace, given as a folder or archive with its tables.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from fairage.core.labels import RACES
from fairage.core.shipped import shipped_file
from fairage.core.storage import FORMAT_VERSION, write_text
from fairage.data.faces import Faces
from fairage.data.ingest import ingest
from fairage.data.model_labels import guessed_labels
from fairage.data.settings import IngestSettings
from fairage.evaluate.training_hashes import people_seen
from fairage.profile.correction import CONFUSION_FILE, look_inputs, outcomes
from fairage.profile.counts import LEVELS
from fairage.profile.quality import face_quality
from tasks import paths


def measured(labelled: Faces) -> pd.DataFrame:
    """Without the teacher's training faces, and the doubtful ones, which would get no label."""
    unseen = labelled.select(~people_seen(labelled, [shipped_file("teacher")]))
    guesses = guessed_labels([unseen.pixels], len(unseen)).add_prefix("guessed_")
    faces = unseen.table.join(face_quality(unseen.pixels)).join(guesses)
    return faces[~faces["doubtful"]]


def main(workspace: Path, fairface: Path) -> None:
    portraits = Faces.load(workspace / paths.store("real")).split("validation")
    with tempfile.TemporaryDirectory() as cache:
        snapshots = ingest([fairface], IngestSettings(), Path(cache), vocabulary=RACES)
        training = snapshots.faces(snapshots.manifest.query("given_split == 'train'"))
    kinds = [measured(portraits), measured(training)]
    is_snapshot = np.repeat([0, 1], [len(kind) for kind in kinds])
    fit = LogisticRegression(class_weight="balanced", fit_intercept=False, max_iter=5000)
    probe = fit.fit(look_inputs(pd.concat(kinds)), is_snapshot).coef_[0].round(5)
    known = {"format_version": FORMAT_VERSION, "probe": probe.tolist()}
    for attribute, levels in LEVELS.items():
        groups = (kind[kind[attribute] == level] for kind in kinds for level in levels)
        counts = np.array(
            [outcomes(g, g[f"guessed_{attribute}"], levels, probe) for g in groups], int
        )
        known[attribute] = counts.reshape(len(kinds), len(levels), -1).tolist()
    write_text(CONFUSION_FILE, json.dumps(known) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("fairface", type=Path)
    main(**vars(parser.parse_args()))
