"""How real the synthetic faces look, whether they have their labels, and if they are copies."""

import numpy as np
import pandas as pd

from fairage.contest.split import SUBGROUP
from fairage.data.copies import COPY_CORRELATION, nearest_correlations, thumbnails
from fairage.data.faces import Faces, label_years
from fairage.evaluate.judges import FEATURES, BuiltInJudge
from fairage.evaluate.kid import LEAST_FACES, kid_terms

JUDGED_A_SUBGROUP = 150


def quality_table(drawn: Faces, seen: Faces, test: Faces, judge: BuiltInJudge) -> pd.DataFrame:
    """A row per subgroup of `drawn`, against the real `test` faces and the `seen` training faces.

    `nearest` is the 95th percentile of each face's correlation with the seen face most like it.
    Faces of other people give its usual level, and a generator that copies lies above that.
    """
    nearest = nearest_correlations(thumbnails(drawn.pixels), thumbnails(seen.pixels))
    real, verdicts = (_judged(faces, judge) for faces in (test, drawn))
    features = np.stack(real[FEATURES])
    mean, spread = features.mean(axis=0), features.std(axis=0).clip(min=1e-6)
    rows = []
    for (race, gender), places in drawn.table.groupby(SUBGROUP).indices.items():
        own, reference = (
            t[(t["race"] == race) & (t["gender"] == gender)] for t in (verdicts, real)
        )
        sides = [(np.stack(t[FEATURES]).astype(float) - mean) / spread for t in (own, reference)]
        rows.append(
            {
                "race": race,
                "gender": gender,
                "faces": len(places),
                "kid": kid_terms(*sides).mean() if min(map(len, sides)) >= LEAST_FACES else np.nan,
                "race_agreement": (own["judged_race"] == race).mean(),
                "gender_agreement": (own["judged_gender"] == gender).mean(),
                "age_error": (own["judged_age"] - label_years(own)).abs().mean(),
                "nearest": np.quantile(nearest[places], 0.95),
                "near_copies": (nearest[places] > COPY_CORRELATION).sum(),
            }
        )
    return pd.DataFrame(rows)


def _judged(faces: Faces, judge: BuiltInJudge) -> pd.DataFrame:
    some = faces.select(
        faces.table.sort_values("sha256").groupby(SUBGROUP).head(JUDGED_A_SUBGROUP).index
    )
    return some.table.join(judge.verdicts(some.pixels))
