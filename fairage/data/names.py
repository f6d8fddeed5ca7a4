"""Labels from UTKFace-style file names: AGE_GENDER_RACE_ANYTHING.jpg."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple

from fairage.core.labels import GENDERS, RACES

OLDEST_PLAUSIBLE_AGE = 125
# One digit and an underscore for the race, so that a timestamp is never read as one.
_NAME = re.compile(r"(\d{1,3})_([01])_([0-4])_")


class Labels(NamedTuple):
    age: int
    gender: str
    race: str


def labels_from_name(file: str) -> Labels:
    match = _NAME.match(PurePosixPath(file).name)
    if match is None:
        raise ValueError("the name is not AGE_GENDER_RACE_... with gender 0-1 and race 0-4")
    age, gender, race = map(int, match.groups())
    if age > OLDEST_PLAUSIBLE_AGE:
        raise ValueError(f"the age in the name, {age}, is above {OLDEST_PLAUSIBLE_AGE}")
    return Labels(age, GENDERS[gender], RACES[race])
