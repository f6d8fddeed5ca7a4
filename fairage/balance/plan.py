"""What each cell of a dataset lacks, if a target is to be met with no face removed."""

import pandas as pd

from fairage.balance.settings import BalanceSettings
from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BANDS
from fairage.data.vocabulary import ATTRIBUTES
from fairage.profile.groups import group_table, is_guessed, target_shares, with_shortfalls
from fairage.profile.settings import ProfileSettings

MOST_SYNTHETIC_FACES = 500_000


def balanced_columns(table: pd.DataFrame, settings: BalanceSettings) -> list[str]:
    unlabelled = all(is_guessed(table, attribute).all() for attribute in ("race", "gender"))
    if "cluster" in settings.by or (unlabelled and not settings.by and not settings.target):
        return ["cluster"]
    chosen = {*(settings.by or ("race", "gender")), *settings.target}
    return [attribute for attribute in ATTRIBUTES if attribute in chosen]


def cells_to_fill(table: pd.DataFrame, by: list[str], settings: BalanceSettings) -> pd.DataFrame:
    """A row per cell, with the columns `by`, `real` and `short`."""
    if by == ["cluster"]:
        cells = table.groupby("cluster").size().rename("real").reset_index()
        cells["short"] = cells["real"].max() - cells["real"]
    else:
        bands = dict(zip(AGE_BANDS, AGE_BANDS, strict=True))
        shares = target_shares(table, bands, ProfileSettings(target=settings.target))
        groups = with_shortfalls(group_table(table, shares))
        cells = groups[groups["by"] == "_".join(by)].reset_index(drop=True)
        cells = cells.rename(columns={"faces": "real", "to_add": "short"})[[*by, "real", "short"]]
    if cells["short"].sum() > MOST_SYNTHETIC_FACES:
        raise FairageError(
            f"This target takes {cells['short'].sum():,} synthetic faces, and the limit is "
            f"{MOST_SYNTHETIC_FACES:,}. Balance by fewer attributes, "
            "or give the large groups larger shares."
        )
    return cells
