"""What each metric is: a value per pair, or NaN where the pair does not count toward it."""

from dataclasses import dataclass

import pandas as pd

from fairage.core.labels import WHITE
from fairage.data.vocabulary import UNKNOWN


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: str = "share"
    equal_over: tuple[str, ...] = ()  # subgroups that weigh the same, whatever their sizes
    non_white: bool = False  # white sources appear only in their own rows, never in an average


def _drift(key: str, title: str) -> Metric:
    return Metric(key, title, equal_over=("race",), non_white=True)


PAIR_METRICS = (
    _drift("drift_to_white", "Drift to white"),
    _drift("race_drift", "Race drift"),
    Metric("age_mae", "Age error", "years"),
    _drift("race_drift_bound", "Race drift, counting outputs with no face"),
    _drift("race_drift_all_sources", "Race drift, misjudged sources included"),
    Metric("drift_from_white", "Drift away from white"),
    Metric("gender_drift", "Gender drift"),
    Metric("identity", "Identity: cosine similarity", "number"),
    Metric("identity_distance", "Identity: distance", "number"),
    Metric("identity_verified", "Identity: still the same person"),
    Metric("kid", "KID", "number", equal_over=("race", "target_age")),
    Metric("skin_tone_shift", "Skin tone shift", "degrees", ("race",), non_white=True),
    Metric("no_face", "Outputs with no face"),
    Metric("left_out", "Sources left out of drift"),
    Metric("seen_in_training", "Sources that a frozen model trained on"),
)

JUDGE_METRICS = (
    Metric("race_error", "Race error"),
    Metric("taken_for_white", "Taken for white", equal_over=("race",), non_white=True),
    Metric("gender_error", "Gender error"),
    Metric("age_mae", "Age error", "years"),
    Metric("no_face", "No face found"),
)


def _share(happened: pd.Series, counts: pd.Series) -> pd.Series:
    return happened.astype(float).where(counts)


def scored_pairs(pairs: pd.DataFrame) -> pd.Series:
    return _usable_sources(pairs) & pairs["face_found"]


def _usable_sources(pairs: pd.DataFrame) -> pd.Series:
    return pairs["source_face_found"] & ~pairs["source_seen_in_training"]


def pair_values(pairs: pd.DataFrame) -> pd.DataFrame:
    """A column per metric of PAIR_METRICS, from the table of `measure_pairs`."""
    usable, scored = _usable_sources(pairs), scored_pairs(pairs)
    # Only the user's own raters can leave a face without a verdict.
    rated = scored & pairs["judged_race"].notna() & pairs["source_judged_race"].notna()
    race_right = (
        usable & (pairs["race"] != UNKNOWN) & (pairs["source_judged_race"] == pairs["race"])
    )
    gender_right = (pairs["gender"] != UNKNOWN) & (pairs["source_judged_gender"] == pairs["gender"])
    gender_rated = scored & pairs["judged_gender"].notna()
    changed = pairs["judged_race"] != pairs["source_judged_race"]  # true, too, with no face
    white = pairs["race"] == WHITE
    measured = ["identity", "identity_distance", "identity_verified", "kid", "kid_within_gender"]
    return pairs.reindex(columns=measured).assign(
        drift_to_white=_share(pairs["judged_race"] == WHITE, rated & race_right & ~white),
        race_drift=_share(changed, rated & race_right),
        age_mae=(pairs["judged_age"] - pairs["target_age"]).abs().where(scored),
        race_drift_bound=_share(changed, race_right & (rated | ~scored)),
        race_drift_all_sources=_share(changed, rated),
        drift_from_white=_share(changed, rated & race_right & white),
        gender_drift=_share(pairs["judged_gender"] != pairs["gender"], gender_rated & gender_right),
        skin_tone_shift=(pairs["skin_tone"] - pairs["source_skin_tone"]).where(scored),
        no_face=_share(~pairs["face_found"], usable),
        left_out=(~race_right).astype(float),
        seen_in_training=pairs["source_seen_in_training"].astype(float),
    )


def judge_values(real: pd.DataFrame) -> pd.DataFrame:
    """A column per metric of JUDGE_METRICS, from the verdicts on real faces."""
    scored = real["face_found"] & ~real["seen_in_training"]
    # A label that is a model's guess cannot show an error.
    guessed = real.get("model_labelled", pd.Series("", real.index))
    race, gender, age = (
        scored & real[f"judged_{a}"].notna() & ~real[a].isin([UNKNOWN]) & ~guessed.str.contains(a)
        for a in ("race", "gender", "age")
    )
    return pd.DataFrame(
        {
            "race_error": _share(real["judged_race"] != real["race"], race),
            "taken_for_white": _share(real["judged_race"] == WHITE, race & (real["race"] != WHITE)),
            "gender_error": _share(real["judged_gender"] != real["gender"], gender),
            "age_mae": (real["judged_age"] - real["age"].astype(float)).abs().where(age),
            "no_face": (~real["face_found"]).astype(float),
        }
    )
