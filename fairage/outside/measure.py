"""From a table of pairs to the judges' verdicts on them."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES, in_usual_order
from fairage.core.shipped import shipped_file
from fairage.data.crops import NO_FACE
from fairage.data.embeddings import weights_file
from fairage.data.faces import Faces
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.data.vocabulary import UNKNOWN
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.identity import DLIB, IdentityModel
from fairage.evaluate.judges import (
    BUILT_IN,
    DEEPFACE,
    FEATURES,
    JUDGED,
    OWN,
    BuiltInJudge,
    Judge,
    OwnJudge,
)
from fairage.evaluate.pairs import Sources, kid_reference, measure_pairs
from fairage.evaluate.panel import Observer, observe
from fairage.evaluate.training_hashes import people_seen
from fairage.fairness.table import rows_where
from fairage.models.classifier import Classifier
from fairage.models.deepface_networks import INPUT_SIDE
from fairage.models.shipped import shipped_model
from fairage.outside.pair_crops import crop_pairs
from fairage.outside.pair_table import SOURCE_JUDGED, has_own_verdicts
from fairage.outside.settings import PairsSettings

CROP_SIDE = 128  # enough for the built-in judge, for dlib and for the report
GROUPS = ["race", "gender"]


class Measured(NamedTuple):
    sources: Sources
    aged: dict[str, Faces]  # per model
    pairs: dict[str, pd.DataFrame]  # per model, as from `measure_pairs`
    rejected: pd.DataFrame  # `file`, `reason`
    identity_model: str | None


def judge_names(settings: PairsSettings, pairs: pd.DataFrame) -> list[str]:
    own = has_own_verdicts(pairs)
    if OWN in settings.judges and not own:
        raise FairageError(f"The judge {OWN} needs a filled column among {', '.join(JUDGED)}.")
    asked: list[str] = list(dict.fromkeys(settings.judges))
    return asked or [BUILT_IN, *[OWN] * own]


def measure(sources: pd.DataFrame, pairs: pd.DataFrame, settings: PairsSettings) -> Measured:
    """Every model that is needed is loaded before any image is read."""
    names = judge_names(settings, pairs)
    models: dict[str, Judge] = {}
    built_in = BuiltInJudge(shipped_model("judge", Classifier)) if BUILT_IN in names else None
    if built_in:
        models[BUILT_IN] = built_in
    if DEEPFACE in names:
        models[DEEPFACE] = DeepFaceJudge(f"`--judge {BUILT_IN}`")
    identity = _identity_model(settings.identity)
    reference = _reference(settings.real, built_in) if settings.real else None

    def observer(own_verdicts: pd.DataFrame) -> Observer:
        return partial(observe, panel=[models.get(n) or OwnJudge(own_verdicts) for n in names])

    side = INPUT_SIDE if DEEPFACE in names else CROP_SIDE
    source_pixels, aged_pixels = crop_pairs(sources, pairs, settings.crop, side)
    _require_images(sources, pairs)
    judge_files = [shipped_file("judge")] if built_in else []
    table = sources.drop(columns=["path", *SOURCE_JUDGED])
    table["seen_in_training"] = people_seen(Faces(table, source_pixels), judge_files)
    observe_sources = observer(sources[SOURCE_JUDGED].set_axis(JUDGED, axis=1))
    verdicts = observe_sources(Faces(table, source_pixels))
    verdicts = _with_model_labels(verdicts.drop(columns=FEATURES, errors="ignore"))
    against = Sources(source_pixels, verdicts, reference)
    first_groups = rows_where(verdicts, judge=names[0]).set_index("source")[GROUPS]
    aged, measured = {}, {}
    for model, rows in _of_each_model(pairs):
        own = pairs[rows].reset_index(drop=True)
        table = own.drop(columns=["aged_path", *JUDGED, *GROUPS]).join(first_groups, on="source")
        aged[model] = Faces(table, aged_pixels[rows])
        found = measure_pairs(against, aged[model], observer(own), identity)
        measured[model] = _in_each_judges_groups(found, verdicts)
    rejected = _rejected(verdicts, pd.concat(measured.values()))
    return Measured(against, aged, measured, rejected, identity.name if identity else None)


def _in_each_judges_groups(pairs: pd.DataFrame, sources: pd.DataFrame) -> pd.DataFrame:
    """Where the groups are model-labelled, they differ from judge to judge."""
    key = ["source", "judge"]
    pairs = pairs.drop(columns=GROUPS).join(sources.set_index(key)[GROUPS], on=key)
    for attribute in GROUPS:  # raters who saw only outputs are held to the label
        column = f"source_judged_{attribute}"
        rated = pairs[column].notna() | (pairs["judge"] != OWN)
        pairs[column] = pairs[column].where(rated, pairs[attribute])
    return pairs


def _of_each_model(pairs: pd.DataFrame) -> Iterator[tuple[str, slice]]:
    for model, rows in pairs.groupby("model", sort=False).indices.items():
        yield model, slice(rows[0], rows[-1] + 1)


def _identity_model(choice: str) -> IdentityModel | None:
    if choice == "auto":
        choice = DLIB if weights_file().is_file() else "none"
    return None if choice.casefold() == "none" else IdentityModel(choice, "`--identity none`")


def _reference(source: str, judge: BuiltInJudge | None) -> pd.DataFrame:
    if judge is None:
        raise FairageError(f"KID uses the {BUILT_IN} judge's features, so `--real` needs it.")
    with tempfile.TemporaryDirectory() as cache:
        real = ingest([source], IngestSettings(), Path(cache), vocabulary=RACES).faces()
    unseen = ~people_seen(real, [shipped_file("judge")])
    if not unseen.any():
        raise FairageError(f"The {BUILT_IN} judge was trained on every face of {source}.")
    return kid_reference(real.select(unseen), judge)


def _require_images(sources: pd.DataFrame, pairs: pd.DataFrame) -> None:
    """If nothing could be used, the cause is the table and not the model."""
    if (sources["problem"] != "").all():
        first = sources.iloc[0]
        raise FairageError(f"No source can be used. The first, {first.file}: {first.problem}.")
    tried = pairs[sources["problem"].to_numpy()[pairs["source"]] == ""]
    for model, rows in tried.groupby("model"):
        if ((rows["crop"] == "") & ~rows["problem"].str.startswith(NO_FACE)).all():
            first = rows.iloc[0]
            raise FairageError(
                f"No output of {model} can be read. First, {first.aged_file!r}: {first.problem}."
            )


def _levels(sources: pd.DataFrame) -> dict[str, list[str]]:
    levels = {}
    for name, column, usual in (("races", "race", RACES), ("genders", "gender", GENDERS)):
        present = set(sources[column]) - {UNKNOWN}
        levels[name] = list(usual) if present <= set(usual) else in_usual_order(present, usual)
    return levels


def _with_model_labels(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Where the table has no such label at all, each judge's verdict on the source is its group."""
    lacking = [a for a in GROUPS if (verdicts[a] == UNKNOWN).all()]
    labelled = verdicts.assign(model_labelled=" ".join(lacking))
    for attribute in lacking:
        labelled[attribute] = verdicts[f"judged_{attribute}"].astype(object).fillna(UNKNOWN)
    labelled.attrs = _levels(labelled)
    return labelled


def _rejected(sources: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
    outputs = pairs[pairs["source_face_found"]].assign(file=lambda rows: rows["aged_file"])
    both = pd.concat([t.loc[~t["face_found"], ["file", "problem"]] for t in (sources, outputs)])
    reasons = both["problem"].replace("", NO_FACE)
    return both[["file"]].assign(reason=reasons.to_numpy()).drop_duplicates(ignore_index=True)
