"""Measure each (source, aged face) pair."""

import numpy as np
import pandas as pd

from fairage.core.labels import age_band
from fairage.data.embeddings import Recogniser
from fairage.data.faces import Faces
from fairage.evaluate.identity import OPT_OUT, likeness
from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.kid import kid_by_cell
from fairage.evaluate.panel import VERDICT_COLUMNS, EvaluateSettings, judges, observe

PAIR_KEY = ["source", "target_age"]


def measure_pairs(
    real: Faces,
    aged: Faces,
    real_verdicts: pd.DataFrame,
    built_in: BuiltInJudge,
    settings: EvaluateSettings,
) -> pd.DataFrame:
    """A row per pair and judge. `real_verdicts` is `observe` of the test faces, by `source`."""
    about_source = ["face_found", "seen_in_training", *VERDICT_COLUMNS]
    sources = real_verdicts.set_index(["source", "judge"])[about_source].add_prefix("source_")
    pairs = observe(aged, judges(built_in, settings.deepface)).join(sources, on=["source", "judge"])
    first_judge = pairs[pairs["judge"] == built_in.name]
    usable = first_judge[["face_found", "source_face_found"]].all(axis=1)
    scored = aged.select(usable & ~first_judge["source_seen_in_training"])
    if len(scored) == 0:
        return pairs
    measures = [scored.table[PAIR_KEY], _realism(real, scored, built_in)]
    if settings.identity_people_per_group:
        measures.append(_identity(real, scored, settings.identity_people_per_group))
    return pairs.merge(pd.concat(measures, axis=1), how="left", on=PAIR_KEY)


def _realism(real: Faces, aged: Faces, judge: BuiltInJudge) -> pd.DataFrame:
    """KID terms against held-out faces of the same race, and of the same race and gender."""
    held_out = real.table[real.table["split"].isin(["validation", "test"])]
    reference = real.select(held_out.drop_duplicates("person").index)
    outputs = aged.table.assign(target_band=age_band(aged.table["target_age"]))
    sides = outputs, judge.features(aged.pixels), reference.table, judge.features(reference.pixels)
    return pd.DataFrame(
        {
            "kid": kid_by_cell(*sides, by=["race"]),
            "kid_within_gender": kid_by_cell(*sides, by=["race", "gender"]),
        }
    )


def _identity(real: Faces, aged: Faces, people_per_group: int) -> pd.DataFrame:
    """For the first few people of each group."""
    people = aged.table.drop_duplicates("source").groupby(["race", "gender"]).head(people_per_group)
    chosen = aged.table[aged.table["source"].isin(people["source"])]
    sources, of_pair = np.unique(chosen["source"], return_inverse=True)
    recogniser = Recogniser(OPT_OUT)
    source_embeddings = recogniser.embeddings(real.pixels[sources])[of_pair]
    output_embeddings = recogniser.embeddings(aged.pixels[chosen.index])
    return likeness(source_embeddings, output_embeddings).set_axis(chosen.index)
