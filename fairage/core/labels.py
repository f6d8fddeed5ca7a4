"""The label vocabulary. Race is always perceived race: a label or a guess, not a fact."""

from collections.abc import Collection, Sequence

import numpy as np
import numpy.typing as npt

WHITE = "white"
RACES = (WHITE, "black", "asian", "indian", "other")  # in the order of UTKFace's codes
GENDERS = ("male", "female")
AGE_BANDS = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "70+")
AGE_BAND_STARTS = (0, 3, 10, 20, 30, 40, 50, 60, 70)
MAX_AGE = 100  # the models' range; older faces count as 100
LIFESPAN_AGES = (5, 25, 45, 65, 80)  # the target ages, wherever no setting names them
MOST_TARGET_GROUPS = 15


def age_band(ages: npt.ArrayLike) -> npt.NDArray[np.str_]:
    return np.array(AGE_BANDS)[np.digitize(np.asarray(ages), AGE_BAND_STARTS) - 1]


def in_usual_order(groups: Collection[str], usual: Sequence[str]) -> list[str]:
    """Those among `usual` as they stand there, and then the others by name."""
    return [*(group for group in usual if group in groups), *sorted(set(groups) - set(usual))]


def require_target_ages(ages: Sequence[float]) -> None:
    if not ages or len(set(ages)) < len(ages):
        raise ValueError("ages must list at least one age, and none twice")
    if not all(0 <= age <= MAX_AGE for age in ages):
        raise ValueError(f"ages must be from 0 to {MAX_AGE}")


def target_groups(target_ages: npt.ArrayLike) -> npt.NDArray[np.int64]:
    """The target ages themselves or, if they are too many to be groups, to the nearest ten."""
    ages = np.asarray(target_ages, np.int64)
    return ages if len(np.unique(ages)) <= MOST_TARGET_GROUPS else (ages + 5) // 10 * 10
