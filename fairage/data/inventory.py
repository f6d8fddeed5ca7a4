"""One pass over the sources: crop every image, read every table, and note everything else."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from tqdm import tqdm

from fairage.core.errors import FairageError
from fairage.core.workers import Workers
from fairage.data.cache import FaceCache
from fairage.data.cropper import Cropper
from fairage.data.files import TABLE_SUFFIXES, SourceFile, suffix_of
from fairage.data.label_tables import label_columns, table_columns
from fairage.data.settings import IngestSettings
from fairage.data.sources import source_files
from fairage.data.tables import read_rows

UNREAD_TABLE = "not a label table: "
COLUMNS_ADVICE = (
    "A label table needs a column of file names, such as `file`, and one of `age`, `gender`, "
    "`race`, `person` and `split`. Name other headers in the setting `columns`."
)


class ListedImage(NamedTuple):
    dataset: str  # the name of its source
    name: str
    sha256: str
    problem: str
    own_labels: Mapping[str, str] | None


class LabelTable(NamedTuple):
    dataset: str | None  # None if it was given by itself, and so may label any source's images
    name: str
    rows: pd.DataFrame


@dataclass
class Inventory:
    images: list[ListedImage] = field(default_factory=list)  # and the files that prove to be none
    tables: list[LabelTable] = field(default_factory=list)


def take_inventory(
    sources: Sequence[str], settings: IngestSettings, cache: FaceCache, cluster: Workers | None
) -> Inventory:
    inventory = Inventory()

    def read(dataset: str, files: Iterator[SourceFile], by_itself: bool = False) -> None:
        with Cropper(cache, settings.crop, cluster) as cropper:
            for file in tqdm(files, f"read {dataset}", unit=" files", mininterval=1, delay=1):
                rows, problem = _as_table(file, settings)
                if rows is not None:
                    owner = None if by_itself else dataset
                    inventory.tables.append(LabelTable(owner, file.name, rows))
                    continue
                if problem and by_itself and file.labels is None:
                    raise FairageError(f"{file.name}: {problem}. {COLUMNS_ADVICE}")
                sha256 = "" if problem else hashlib.sha256(file.content).hexdigest()
                if not problem:
                    cropper.add(file.name, sha256, file.content)
                own = _own_labels(file, settings)
                inventory.images.append(ListedImage(dataset, file.name, sha256, problem, own))

    for source, dataset in zip(sources, _dataset_names(sources), strict=True):
        read(dataset, source_files(source), by_itself=suffix_of(source) in TABLE_SUFFIXES)
    first = Path(sources[0]).expanduser().resolve()
    if not inventory.images and first.is_file() and suffix_of(first.name) in TABLE_SUFFIXES:
        beside = source_files(str(first.parent))  # label tables alone: their images are there
        read(first.parent.name, (f for f in beside if suffix_of(f.name) not in TABLE_SUFFIXES))
    return inventory


def _as_table(file: SourceFile, settings: IngestSettings) -> tuple[pd.DataFrame | None, str]:
    """Its rows if it is a label table, and otherwise any problem that it has."""
    if file.problem or file.labels is not None or suffix_of(file.name) not in TABLE_SUFFIXES:
        return None, file.problem
    try:
        wanted = partial(table_columns, own_names=settings.columns)
        return read_rows(file.name, file.content, wanted), ""
    except ValueError as error:
        return None, f"{UNREAD_TABLE}{error}"


def _own_labels(file: SourceFile, settings: IngestSettings) -> dict[str, str] | None:
    if file.labels is None:
        return None
    values = list(file.labels.values())
    places = label_columns(tuple(file.labels), settings.columns)
    return {role: values[place] for role, place in places.items() if role != "file"}


def _dataset_names(sources: Sequence[str]) -> list[str]:
    """Only the last part of each path, as reports are shared. Equal ones are numbered."""
    if twice := [source for source, times in Counter(sources).items() if times > 1]:
        raise FairageError(f"The source {twice[0]} is given twice.")
    names = [Path(source).expanduser().resolve().name for source in sources]
    return [
        f"{name} ({names[:place].count(name) + 1})" if name in names[:place] else name
        for place, name in enumerate(names)
    ]
