"""Ages and age bands from text. A band stays a band."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fairage.core.labels import AGE_BAND_STARTS

OLDEST_PLAUSIBLE_AGE = 125
_OPEN_FROM_AGE = 100  # a band that reaches this has no upper end: FFHQ-Aging writes 70-120
# FairFace's, FFHQ-Aging's and Adience's bands that a spreadsheet takes for a date.
_DATE_LIKE_BANDS = ((0, 2), (3, 9), (10, 19), (3, 6), (7, 9), (10, 14), (4, 6), (8, 12), (8, 13))
_MONTHS = ("jan", "feb", "m[aäz]r|mrz", "a[pvb]r", "ma[yig]", "jun", "jul", "aug", "se[pt]")
_MONTH_PATTERNS = (*_MONTHS, "o[ckut]t", "nov", "d[eéi][cz]")
_UNIT = re.compile(r"\b(?:years?|yrs?|old|aged?)\b|(?<=\d) ?(?:years?|yrs?|y/?o?)\b|[()\[\]']")


class Band(NamedTuple):
    """In whole years, both ends included. An exact age is a band of one year."""

    youngest: int
    oldest: int

    def __str__(self) -> str:
        open_ended = self.oldest == OLDEST_PLAUSIBLE_AGE
        return f"{self.youngest}+" if open_ended else f"{self.youngest}-{self.oldest}"

    def holds(self, other: Band) -> bool:
        return self.youngest <= other.youngest and other.oldest <= self.oldest

    def meets(self, other: Band) -> bool:
        return self.youngest <= other.oldest and other.youngest <= self.oldest


_ENDS = (*(start - 1 for start in AGE_BAND_STARTS[1:]), OLDEST_PLAUSIBLE_AGE)
STANDARD_BANDS = tuple(map(Band, AGE_BAND_STARTS, _ENDS, strict=True))


def parse_age(text: str) -> Band:
    """Raises ValueError with the reason."""
    band = _band_in(_UNIT.sub("", re.sub("[\u2010-\u2015\u2212]", "-", text.casefold())).strip())
    if band is None or band.youngest > band.oldest:
        raise ValueError(f"the age {text!r} is neither a number of years nor a band such as 20-29")
    if band.youngest > OLDEST_PLAUSIBLE_AGE:
        raise ValueError(f"the age {text} is above {OLDEST_PLAUSIBLE_AGE}")
    if band.oldest > band.youngest and band.oldest >= _OPEN_FROM_AGE:
        return Band(band.youngest, OLDEST_PLAUSIBLE_AGE)
    return band


def _band_in(text: str) -> Band | None:
    if found := re.fullmatch(r"\+?(\d+)(?:[.,]\d+)?", text):
        return Band(int(found[1]), int(found[1]))
    if found := re.fullmatch(r"(\d{1,3}) *(?:-|to|_|, ) *(\d{1,3})", text):
        return Band(int(found[1]), int(found[2]))
    if found := re.fullmatch(r"(\d0)s", text):
        return Band(int(found[1]), int(found[1]) + 9)
    if found := re.fullmatch(r"(?:under|below|less than|<) *(\d+)", text):
        return Band(0, int(found[1]) - 1)
    # FairFace's "more than 70" follows 60-69, so it holds 70 too.
    above = r"(?:more than|over|above|>=?|≥) *(\d+)|(\d+) *(?:\+|plus|(?:and|or) +[a-z]+)"
    if found := re.fullmatch(above, text):
        return Band(int(found[1] or found[2]), OLDEST_PLAUSIBLE_AGE)
    return _band_saved_as_date(text)


def _band_saved_as_date(text: str) -> Band | None:
    """`Oct-19`, `9-Mar`, `2020-03-09`: the one known band that has both its ends in the date."""
    digits = re.findall(r"\d+", re.sub(r"[ t]00:00.*", "", text))
    months = [n for n, name in enumerate(_MONTH_PATTERNS, 1) if re.search(rf"\b(?:{name})", text)]
    if not months and len(digits) != 3:
        return None
    # The year is the day of saving, unless the spreadsheet had to make up the day: then it is 1.
    days = [int(number) for number in digits if len(number) <= 2]
    years = [int(number) % 100 for number in digits if len(number) == 4]
    numbers = {*months, *days, *(years if 1 in days or not days else ())}
    bands = [Band(*band) for band in _DATE_LIKE_BANDS if numbers.issuperset(band)]
    return bands[0] if len(bands) == 1 else None


def age_band_of(band: Band) -> str:
    """The standard band that holds it, or its own name if it lies across several."""
    return str(next((standard for standard in STANDARD_BANDS if standard.holds(band)), band))


def shared_bands(names: Iterable[str]) -> dict[str, str]:
    """Map these bands, and the standard ones beside them, to the finest set that holds them all.

    The values come youngest first. With 50-69 among the names, 50-59 and 60-69 map to it.
    """
    used = {parse_age(name) for name in names}
    unused = {band for band in STANDARD_BANDS if not any(map(band.meets, used))}
    bands = sorted(used | unused)
    merged: list[Band] = []
    for band in bands:
        if merged and merged[-1].meets(band):
            merged[-1] = Band(merged[-1].youngest, max(merged[-1].oldest, band.oldest))
        else:
            merged.append(band)
    return {str(band): str(next(m for m in merged if m.holds(band))) for band in bands}
