"""A dataset as the store that the models train on."""

from pathlib import Path

from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BANDS, GENDERS, RACES, age_band
from fairage.data.faces import label_years, write_faces
from fairage.data.ingest import Dataset
from fairage.data.splits import UNUSED
from fairage.data.vocabulary import UNKNOWN


def write_store(path: Path, dataset: Dataset) -> None:
    """The manifest with its pixels. A face that lacks a label of the models is left `unused`."""
    table = dataset.manifest.copy()
    if foreign := sorted(set(table["race"]) - {*RACES, UNKNOWN}):
        raise FairageError(
            f"The models know the races {', '.join(RACES)}, and the data has {', '.join(foreign)}. "
            f"Map each under ingest in params.yaml: `rename: {{race: {{{foreign[0]}: other}}}}`."
        )
    labelled = table["race"].isin(RACES) & table["gender"].isin(GENDERS) & table["age_low"].notna()
    table.loc[~labelled, "split"] = UNUSED
    # Training balances by the standard bands, so a wider band counts toward that of its middle.
    wide = labelled & ~table["age_band"].isin(AGE_BANDS)
    table.loc[wide, "age_band"] = age_band(label_years(table[wide]))
    write_faces(path, table, dataset.cache.size, dataset.batches(table))
