"""The user's table of pairs, in fairage's words."""

from pathlib import Path

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES
from fairage.data.faces import label_years
from fairage.data.labels import in_one_vocabulary, parsed_ages, parsed_groups, parsed_people
from fairage.data.named_tables import locate, read_named, spelt_once
from fairage.data.vocabulary import UNKNOWN
from fairage.evaluate.judges import JUDGED, OWN
from fairage.outside.settings import PairsSettings

MAX_PAIRS, MAX_MODELS = 200_000, 12
SOURCE_JUDGED = [f"source_{column}" for column in JUDGED]
HEADERS = {
    "source": ("source", "source file", "source path", "source image", "original", "input"),
    "aged": ("aged", "aged file", "aged path", "aged image", "output", "generated", "result"),
    "target_age": ("target age", "target"),
    "race": ("race", "source race", "perceived race", "ethnicity"),
    "gender": ("gender", "source gender", "perceived gender", "sex"),
    "model": ("model", "model name", "arm", "method"),
    "person": ("person", "person id", "subject", "subject id"),
    "source_age": ("source age",),
    **{column: (column,) for column in (*JUDGED, *SOURCE_JUDGED)},
}
_OF_THE_SOURCE = ["race", "gender", "person", "age", "age_band", *SOURCE_JUDGED]


def read_pairs(file: Path, settings: PairsSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per source, and a row per pair, whose `source` is a position in the first."""
    written = read_named(file, HEADERS, ("source", "aged", "target_age"), settings.columns)
    if len(written) > MAX_PAIRS:
        raise FairageError(f"{file} has {len(written):,} pairs. The limit is {MAX_PAIRS:,}.")
    _require(file, written, written["source"] != "", "names no source")
    if (written["model"] != "").any():
        _require(file, written, written["model"] != "", "names no model, though others do")
    pairs = _labels(file, written, settings).assign(
        file=written["source"],
        aged_file=written["aged"],
        path=locate(written["source"], file.parent),
        aged_path=locate(written["aged"], file.parent),
        model=spelt_once(written["model"].replace("", "model")),
    )
    if pairs["model"].nunique() > MAX_MODELS:
        raise FairageError(f"{file} names more than {MAX_MODELS} models: is it the right column?")
    pairs = pairs.drop_duplicates().reset_index(drop=True)
    pairs["source"] = pd.factorize(pairs["path"])[0]
    sources = _sources(file, pairs)
    pairs = pairs[["model", "source", "aged_file", "aged_path", "target_age", *JUDGED]]
    # A model may give several outputs for one request. They are paired in their order.
    pairs["seed"] = pairs.groupby(["model", "source", "target_age"]).cumcount()
    by_model = pd.Series(pd.factorize(pairs["model"])[0]).sort_values(kind="stable").index
    pairs = pairs.loc[by_model].merge(
        sources[["source", "file", "person", "race", "gender", "age"]]
    )
    return sources, pairs


def has_own_verdicts(pairs: pd.DataFrame) -> bool:
    return bool(pairs[JUDGED].notna().any(axis=None))


def _labels(file: Path, written: pd.DataFrame, settings: PairsSettings) -> pd.DataFrame:
    labels = pd.DataFrame({"person": parsed_people(written["person"]).replace("", None)})
    for column in ("target_age", "source_age", "judged_age", "source_judged_age"):
        ages = parsed_ages(written[column])
        problems = ages["problem"][ages["problem"] != ""]
        if len(problems):
            raise FairageError(f"{file}, column {column}: {problems.iloc[0]}.")
        exact = pd.to_numeric(written[column].str.replace(",", "."), errors="coerce")
        labels[column] = exact.astype(float).fillna(label_years(ages))
        if column == "source_age":
            labels["age"], labels["age_band"] = labels.pop(column), ages["age_band"]
    _require(file, written, labels["target_age"].notna(), "has no target age")
    labels["target_age"] = labels["target_age"].round().astype(int)
    only_own = settings.judges == (OWN,)
    for attribute, known in (("race", RACES), ("gender", GENDERS)):
        columns = [attribute, f"judged_{attribute}", f"source_judged_{attribute}"]
        words = parsed_groups(written[columns].stack(), attribute, settings.rename)  # type: ignore[arg-type]
        if attribute == "race":
            words = in_one_vocabulary(words, None if only_own else RACES)
        if (foreign := sorted(set(words) - {*known, UNKNOWN})) and not only_own:
            raise FairageError(
                f"The judges know {', '.join(known)}, and {file} has the {attribute} "
                f"{foreign[0]!r}. Map it with `--rename '{attribute}:{foreign[0]}={known[-1]}'` or "
                f"to unknown, or give your own verdicts and `--judge own`."
            )
        labels[columns] = words.where(words != UNKNOWN).unstack()[columns]
    return labels.assign(age_band=labels["age_band"].where(labels["age"].notna()))


def _sources(file: Path, pairs: pd.DataFrame) -> pd.DataFrame:
    """What any of a source's rows says of it holds for all of them."""
    by_source = pairs.groupby("source")
    kinds = by_source[_OF_THE_SOURCE].nunique().stack()
    if (kinds > 1).any():
        source, column = kinds.idxmax()
        rows = pairs[pairs["source"] == source]
        values = " and ".join(map(str, rows[column].dropna().unique()[:2]))
        raise FairageError(f"{file} gives {rows['file'].iloc[0]} two values of {column}: {values}.")
    sources = by_source[["file", "path", *_OF_THE_SOURCE]].first().reset_index()
    unnamed = "source " + sources["source"].astype(str)
    sources["person"] = sources["person"].where(sources["person"].notna(), unnamed).astype(str)
    return sources.fillna(dict.fromkeys(("race", "gender", "age_band"), UNKNOWN))


def _require(file: Path, written: pd.DataFrame, good: pd.Series, complaint: str) -> None:
    if not good.all():
        cells = ", ".join(filter(None, written[~good].iloc[0]))
        raise FairageError(f"{file}: the row {cells!r} {complaint}.")
