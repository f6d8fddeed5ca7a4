"""Measure each (source, aged face) pair."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fairage.core.labels import age_band, target_groups
from fairage.core.pixels import Pixels
from fairage.data.embeddings import Embeddings
from fairage.data.faces import Faces
from fairage.evaluate.identity import IdentityModel, likeness
from fairage.evaluate.judges import BUILT_IN, FEATURES, BuiltInJudge
from fairage.evaluate.kid import kid_by_cell
from fairage.evaluate.panel import VERDICT_COLUMNS, Observer
from fairage.fairness.metrics import scored_pairs

_BLOCK_FACES = 256


class Sources(NamedTuple):
    """What every model's outputs are measured against."""

    pixels: Pixels  # a pair's `source` is a position here
    verdicts: pd.DataFrame  # `observe` of them, with `source` and `seen_in_training`
    reference: pd.DataFrame | None  # `kid_reference`


def kid_reference(real: Faces, judge: BuiltInJudge) -> pd.DataFrame:
    """The groups and features of one face of each person."""
    chosen = real.select(real.table.drop_duplicates("person").index)
    return chosen.table[["race", "gender", "age_band"]].join(
        judge.verdicts(chosen.pixels)[FEATURES]
    )


def measure_pairs(
    sources: Sources,
    aged: Faces,
    observer: Observer,
    identity: IdentityModel | None = None,
    identity_people_per_group: int | None = None,
) -> pd.DataFrame:
    """A row per pair and judge. `output` is the pair's position in `aged`."""
    about_source = ["face_found", "seen_in_training", *VERDICT_COLUMNS]
    before = sources.verdicts.set_index(["source", "judge"])[about_source].add_prefix("source_")
    numbered = Faces(aged.table.assign(output=aged.table.index), aged.pixels)
    pairs = observer(numbered).join(before, on=["source", "judge"])
    scored = pairs[scored_pairs(pairs)].set_index("output")
    by_built_in, distinct = scored[scored["judge"] == BUILT_IN], scored[~scored.index.duplicated()]
    if sources.reference is not None and len(by_built_in):
        pairs = pairs.join(_realism(by_built_in, sources.reference), on="output")
    if identity and len(distinct):
        people = distinct.drop_duplicates("source").groupby(["race", "gender"])
        first_few = people.head(identity_people_per_group or len(distinct))["source"]
        chosen = distinct.loc[distinct["source"].isin(first_few), "source"]
        pairs = pairs.join(_identity(identity, sources.pixels, aged.pixels, chosen), on="output")
    return pairs.drop(columns=FEATURES, errors="ignore")


def _realism(outputs: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """KID terms against real faces of the same race, and of the same race and gender."""
    cells = outputs.assign(
        target_band=age_band(outputs["target_age"]), target_age=target_groups(outputs["target_age"])
    )
    output_features, real_features = (np.stack(t[FEATURES]).astype(float) for t in (outputs, real))
    sides = cells, output_features, real, real_features
    return pd.DataFrame(
        {
            "kid": kid_by_cell(*sides, by=["race"]),
            "kid_within_gender": kid_by_cell(*sides, by=["race", "gender"]),
        }
    )


def _identity(model: IdentityModel, real: Pixels, aged: Pixels, sources: pd.Series) -> pd.DataFrame:
    """`sources` is indexed by position in `aged`."""

    def embedded(pixels: Pixels, rows: np.ndarray) -> Embeddings:
        blocks = np.array_split(rows, -(-len(rows) // _BLOCK_FACES))
        return np.concatenate([model.embeddings(pixels[block]) for block in blocks])

    distinct, of_pair = np.unique(sources, return_inverse=True)
    before, after = embedded(real, distinct)[of_pair], embedded(aged, sources.index.to_numpy())
    return likeness(before, after, model.cosine_threshold).set_axis(sources.index)
