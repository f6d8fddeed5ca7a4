"""Labels from file names, as UTKFace and FG-NET write them, and a source's own split."""

import re

from fairage.core.labels import GENDERS, RACES

# One digit and an underscore for the race, so that a timestamp is never read as one.
_UTKFACE = re.compile(r"(\d{1,3})_([01])_([0-4])_")
_MEANT_AS_UTKFACE = re.compile(r"\d{0,3}_\d?_(\d?_)?\d{15}")
_FGNET = re.compile(r"(\d{3})a(\d{2})[a-z]?\.", re.IGNORECASE)
_SPLIT = re.compile(
    r"(?:^|/)(train(?:ing)?|val(?:id|idation)?|dev|test(?:ing)?)(?:-[^/]*\.parquet|\.parquet)?/",
    re.IGNORECASE,
)
NO_UTKFACE_NAME = "the name is not AGE_GENDER_RACE_... with gender 0-1 and race 0-4"


def labels_from_name(file: str) -> dict[str, str]:
    """Empty if the name carries none. Raises if it is a UTKFace name that lacks a field."""
    name = file.rpartition("/")[2]
    if found := _UTKFACE.match(name):
        return {"age": found[1], "gender": GENDERS[int(found[2])], "race": RACES[int(found[3])]}
    if found := _FGNET.match(name):
        return {"person": found[1], "age": found[2]}
    if _MEANT_AS_UTKFACE.match(name):
        raise ValueError(NO_UTKFACE_NAME)
    return {}


def split_from_name(file: str) -> str:
    """Such as `val` for val/1.jpg, or `train` for a row of train-00000-of-00002.parquet."""
    found = _SPLIT.search(file)
    return found[1] if found else ""


def is_utkface_crop(file: str) -> bool:
    """dlib's cropping tool left this mark in the names of UTKFace's aligned images."""
    return file.endswith(".chip.jpg") and bool(_UTKFACE.match(file.rpartition("/")[2]))
