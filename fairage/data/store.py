"""A dataset as the store that the models train on."""

from pathlib import Path

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BANDS, GENDERS, RACES, age_band, in_usual_order
from fairage.data.faces import label_years, write_faces
from fairage.data.ingest import Dataset
from fairage.data.splits import UNUSED
from fairage.data.vocabulary import UNKNOWN


def write_store(path: Path, dataset: Dataset, own_races: bool = False) -> None:
    table = for_training(dataset.manifest, own_races)
    write_faces(path, table, dataset.cache.size, dataset.cache.framed_batches(table["sha256"]))


def for_training(manifest: pd.DataFrame, own_races: bool) -> pd.DataFrame:
    """A face that lacks a label of the models is left `unused`."""
    table = manifest.copy()
    present = set(table["race"]) - {UNKNOWN}
    foreign = sorted(present - set(RACES))
    races = in_usual_order(present, RACES) if own_races else list(RACES)
    table.attrs["races"] = races
    if foreign and not own_races:
        raise FairageError(
            f"The models know the races {', '.join(RACES)}, and the data has {', '.join(foreign)}. "
            f"Map each under ingest in params.yaml: `rename: {{race: {{{foreign[0]}: other}}}}`. "
            "Or use the preset finetune, which learns the data's own."
        )
    labelled = table["race"].isin(races) & table["gender"].isin(GENDERS) & table["age_low"].notna()
    table.loc[~labelled, "split"] = UNUSED
    # Training balances by the standard bands, so a wider band counts toward that of its middle.
    wide = labelled & ~table["age_band"].isin(AGE_BANDS)
    table.loc[wide, "age_band"] = age_band(label_years(table[wide]))
    return table
