"""Copies, the labels that they disagree on, and people who lie on both sides of a split."""

import pandas as pd

from fairage.data.splits import UNUSED
from fairage.data.vocabulary import UNKNOWN
from fairage.profile.groups import is_guessed


def copies_table(manifest: pd.DataFrame) -> pd.DataFrame:
    """A row per file that has a near copy. `exact`: it also has a byte-identical one."""
    copies = manifest[manifest.duplicated("copy_group", keep=False)]
    table = copies[["copy_group", "file", "sha256", "age", "age_band", "gender", "race", "split"]]
    return table.assign(
        exact=copies.duplicated("sha256", keep=False),
        conflict=_disagree(copies, "copy_group"),
        exact_conflict=_disagree(copies, "sha256"),
    ).sort_values(["copy_group", "sha256", "file"], ignore_index=True)


def _disagree(copies: pd.DataFrame, by: str) -> pd.Series:
    """Whether a file's group has given labels that cannot all be true. 25 agrees with 20-29."""

    def given(column: str, attribute: str) -> pd.api.typing.SeriesGroupBy:
        known = (copies[attribute] != UNKNOWN) & ~is_guessed(copies, attribute)
        return copies[column].where(known).groupby(copies[by])

    youngest, oldest = given("age_low", "age_band"), given("age_high", "age_band")
    ages = (youngest.transform("max") > oldest.transform("min")).fillna(False).astype(bool)
    races, genders = (given(name, name).transform("nunique") > 1 for name in ("race", "gender"))
    return ages | races | genders


def leaks_table(manifest: pd.DataFrame) -> pd.DataFrame:
    """A row per file whose person is on two sides of the source's own split, or of fairage's."""

    def straddles(column: str) -> pd.Series:
        sides = manifest[column].where(~manifest[column].isin(["", UNUSED]))
        return sides.groupby(manifest["person"]).transform("nunique") > 1

    table = manifest[["person", "file", "given_split", "split"]].assign(
        across_given_split=straddles("given_split"), across_split=straddles("split")
    )
    leaking = table["across_given_split"] | table["across_split"]
    return table[leaking].sort_values(["person", "file"], ignore_index=True)
