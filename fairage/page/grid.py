"""A table of text, as the pages show it."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd


class Cell(NamedTuple):
    text: str
    detail: str = ""
    background: str = ""  # a CSS colour


class Grid(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]


def count_grid(title: str, counts: pd.DataFrame) -> Grid:
    rows = [(str(name), [Cell(f"{n:,}") for n in row]) for name, row in counts.iterrows()]
    return Grid(title, list(counts.columns), rows)
