"""The label vocabulary. Race is always perceived race: a label or a guess, not a fact."""

import numpy as np
import numpy.typing as npt

WHITE = "white"
RACES = (WHITE, "black", "asian", "indian", "other")  # in the order of UTKFace's codes
GENDERS = ("male", "female")
AGE_BANDS = ("0-2", "3-9", "10-19", "20-29", "30-39", "40-49", "50-59", "60-69", "70+")
AGE_BAND_STARTS = (0, 3, 10, 20, 30, 40, 50, 60, 70)
MAX_AGE = 100  # the models' range; older faces count as 100


def age_band(ages: npt.ArrayLike) -> npt.NDArray[np.str_]:
    return np.array(AGE_BANDS)[np.digitize(np.asarray(ages), AGE_BAND_STARTS) - 1]
