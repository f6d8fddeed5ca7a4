"""The study's own split: equal test subgroups, and a skewed part of the training split."""

import hashlib
from dataclasses import dataclass

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.settings import Settings
from fairage.data.splits import TRAIN, UNUSED

SUBGROUP = ["race", "gender"]


@dataclass(frozen=True, kw_only=True)
class ContestSplit(Settings):
    test: int  # people per subgroup
    validation: int
    skewed: dict[str, dict[str, int]]  # faces per race and gender
    seed: int = 0

    def __post_init__(self) -> None:
        self.require_positive("test", "validation")
        if (
            min((n for by_gender in self.skewed.values() for n in by_gender.values()), default=0)
            < 1
        ):
            raise ValueError("skewed needs at least one face in each subgroup that it names")

    @property
    def counts(self) -> dict[tuple[str, str], int]:
        return {(race, g): n for race, own in self.skewed.items() for g, n in own.items()}


def contest_split(
    table: pd.DataFrame, settings: ContestSplit, trained_on: pd.Series | bool
) -> pd.DataFrame:
    """`table` with a new `split`, and `skewed` true for the skewed set.

    A held-out person gives one face, and their other photos go unused, as do near copies and
    the subgroups that `skewed` does not name. No one is held out whose photos disagree on the
    subgroup, or who has one among those that a model was already `trained_on`.
    """
    order = table["person"].map(lambda p: hashlib.sha256(f"{settings.seed}:{p}".encode()).digest())
    shuffled = table.assign(order=order).sort_values(["order", "sha256"], kind="stable")
    usable = shuffled[shuffled["split"] != UNUSED]
    by_person = usable.assign(trained_on=trained_on).groupby("person")
    agreed = by_person[SUBGROUP].transform("nunique").eq(1).all(axis=1)
    fit_to_test = agreed & ~by_person["trained_on"].transform("any")
    candidates = usable[fit_to_test].drop_duplicates("person")
    split, skewed = pd.Series(UNUSED, table.index), pd.Series(False, table.index)
    for (race, gender), count in settings.counts.items():
        people = candidates[(candidates["race"] == race) & (candidates["gender"] == gender)]
        held_out = people.head(settings.test + settings.validation)
        split[held_out.index[: settings.test]] = "test"
        split[held_out.index[settings.test :]] = "validation"
        own = usable[(usable["race"] == race) & (usable["gender"] == gender)]
        rest = own[~own["person"].isin(held_out["person"])].drop_duplicates("copy_group")
        if len(held_out) < settings.test + settings.validation or len(rest) < count:
            raise FairageError(
                f"The study needs {settings.test + settings.validation} people of {race} {gender} "
                f"to hold out, and {count} more faces. There are {len(held_out)} and {len(rest)}."
            )
        split[rest.index] = TRAIN
        skewed[rest.sort_values("sha256").index[:count]] = True
    return table.assign(split=split, skewed=skewed)
