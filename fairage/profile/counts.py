"""Counts of faces per group. Empty groups are listed too: they are the finding."""

from collections.abc import Sequence

import pandas as pd

from fairage.core.labels import AGE_BANDS, GENDERS, RACES

LEVELS = {"race": RACES, "gender": GENDERS, "age_band": AGE_BANDS}


def cell_counts(manifest: pd.DataFrame) -> pd.DataFrame:
    """A row per race, gender and age band, with its number of `faces`."""
    cells = pd.MultiIndex.from_product(list(LEVELS.values()), names=list(LEVELS))
    counts = manifest.groupby(list(LEVELS)).size().reindex(cells, fill_value=0)
    return counts.rename("faces").reset_index()


def shares(cells: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`cell_counts` summed over the other attributes, with each group's `share` of all faces."""
    groups = cells.groupby(list(by), sort=False, as_index=False)["faces"].sum()
    return groups.assign(share=groups["faces"] / groups["faces"].sum())


def race_by(cells: pd.DataFrame, attribute: str) -> pd.DataFrame:
    """Counts with a row per race and a column per level of `attribute`."""
    return cells.pivot_table("faces", "race", attribute, aggfunc="sum", sort=False)
