"""From labels as a source wrote them to fairage's words."""

import re
from collections.abc import Callable, Mapping

import pandas as pd

from fairage.core.errors import FairageError
from fairage.data.ages import age_band_of, parse_age
from fairage.data.settings import Column
from fairage.data.splits import HELD_OUT, TRAIN
from fairage.data.tables import plain
from fairage.data.vocabulary import BLANKS, SYNONYMS, UNKNOWN, in_vocabulary, shared_vocabulary

MAX_GROUPS = 40
AGE_COLUMNS = ["age", "age_low", "age_high", "age_band"]
_CODE = re.compile(r"-?\d+")

Renames = Mapping[Column, Mapping[str | int, str]]


def parsed_labels(written: pd.DataFrame, rename: Renames) -> pd.DataFrame:
    """The manifest's label columns, and `problem`, from the text columns of `match_labels`."""
    labels = parsed_ages(_mapped(written["age"], _renamer(rename, "age")))
    labels["gender"] = parsed_groups(written["gender"], "gender", rename)
    labels["given_race"] = parsed_groups(written["race"], "race", rename)
    splits = _words(written["split"], "split", rename)
    labels["given_split"] = splits.where(splits.isin([TRAIN, *HELD_OUT]), "")
    labels["given_person"] = parsed_people(written["person"])
    return labels


def parsed_people(texts: pd.Series) -> pd.Series:
    # A spreadsheet drops the zeros of 007.
    people = texts.str.casefold().str.replace(r"^0+(?=\d+$)", "", regex=True)
    return people.where(~_mapped(people, plain).isin(BLANKS), "")


def parsed_ages(texts: pd.Series) -> pd.DataFrame:
    """AGE_COLUMNS and `problem`. `age` is missing where only a band is known."""

    def fields(text: str) -> tuple[int | None, int | None, int | None, str, str]:
        if plain(text) in BLANKS:
            return None, None, None, UNKNOWN, ""
        try:
            band = parse_age(text)
        except ValueError as error:
            return None, None, None, UNKNOWN, str(error)
        return band.youngest if band.youngest == band.oldest else None, *band, age_band_of(band), ""

    distinct = texts.unique()
    parsed = pd.DataFrame(map(fields, distinct), distinct, [*AGE_COLUMNS, "problem"])
    return parsed.astype(dict.fromkeys(AGE_COLUMNS[:3], "Int64")).loc[texts].set_axis(texts.index)


def in_one_vocabulary(races: pd.Series, vocabulary: tuple[str, ...] | None = None) -> pd.Series:
    """In `vocabulary`, or in the finest that all of them can be put in."""
    chosen = vocabulary or shared_vocabulary(races.unique())
    return _mapped(races, lambda race: in_vocabulary(race, chosen))


def parsed_groups(texts: pd.Series, column: Column, rename: Renames) -> pd.Series:
    words = _words(texts, column, rename)
    distinct = sorted(words.unique())
    if codes := [word for word in distinct if _CODE.fullmatch(word)]:
        raise FairageError(
            f"The {column} column holds the codes {', '.join(codes[:10])}, whose meaning differs "
            f"between datasets. Say what each means: `--rename {column}:{codes[0]}=WORD`, or "
            "`rename` in params.yaml."
        )
    if len(distinct) > MAX_GROUPS:
        raise FairageError(
            f"The {column} column holds {len(distinct)} different values, such as "
            f"{distinct[0]!r}. The limit is {MAX_GROUPS}: is it the right column?"
        )
    return words


def _words(texts: pd.Series, column: Column, rename: Renames) -> pd.Series:
    renamed = _renamer(rename, column)

    def word(text: str) -> str:
        key = label_key(renamed(text))
        return UNKNOWN if key in BLANKS else SYNONYMS[column].get(key, key)

    return _mapped(texts, word)


def label_key(text: str) -> str:
    """What is the same for all spellings of a label. CelebA's -1 is not its 1."""
    number = re.fullmatch(r"(-?\d+)(?:[.,]0+)?", text.strip())
    return number[1] if number else plain(text)


def _renamer(rename: Renames, column: Column) -> Callable[[str], str]:
    names = {label_key(str(old)): new for old, new in rename.get(column, {}).items()}
    return lambda text: names.get(label_key(text), text)


def _mapped(texts: pd.Series, function: Callable[[str], str]) -> pd.Series:
    """Calls `function` once per distinct text."""
    return texts.map({text: function(text) for text in texts.unique()}).astype(str)
