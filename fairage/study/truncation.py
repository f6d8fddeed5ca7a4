"""The generator's own bias: the race mix of its samples, as truncation tightens."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import beta

from fairage.balance.draw import draw_faces, random_faces_wanted
from fairage.data.crops import in_own_crop
from fairage.data.faces import Faces
from fairage.evaluate.judges import BuiltInJudge
from fairage.models.generator import Generator

ALL_FACES, OWN_GROUP, REAL = "the average of all faces", "the average of its own group", "real"


def truncation_table(
    real: Faces, generator: Generator, judge: BuiltInJudge, truncations: Sequence[float], count: int
) -> pd.DataFrame:
    """Judged shares per `toward`, `truncation` and `race`, with the real test faces' beside them.

    A conditional generator is made unconditioned by drawing its labels from the training data.
    """
    random = np.random.default_rng(0)
    labels = real.split("train").table.sample(count, replace=True, random_state=random)
    wanted = random_faces_wanted(labels, random)

    def mix(pixels: np.ndarray, toward: str, truncation: float) -> pd.DataFrame:
        judged = judge.verdicts(in_own_crop(pixels, real.frame))["judged_race"]
        faces = judged.value_counts().reindex(real.races, fill_value=0).to_numpy()
        low, high = beta.interval(0.95, faces + 0.5, len(judged) - faces + 0.5)  # Jeffreys'
        shares = {"race": real.races, "share": faces / len(judged), "low": low, "high": high}
        return pd.DataFrame(
            {"toward": toward, "truncation": truncation, **shares, "n": len(judged)}
        )

    parts = [mix(real.split("test").pixels, REAL, np.nan)]
    for toward in (ALL_FACES, OWN_GROUP) if generator.shape.conditional else (ALL_FACES,):
        for truncation in truncations:
            drawn = draw_faces(generator, wanted, truncation, toward_all=toward == ALL_FACES)
            parts.append(mix(drawn.pixels, toward, truncation))
    return pd.concat(parts, ignore_index=True)
