"""`fairage audit`, from counts or images to the files that it writes."""

import shlex
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from fairage.audit.cells import judged_cells
from fairage.audit.counts import read_counts
from fairage.audit.keywords import CELL, keyword_table, with_controls
from fairage.audit.page import render_audit
from fairage.audit.settings import AuditSettings
from fairage.audit.summary import Audit, keyword_totals, platform_summary, yearly_changes
from fairage.core.errors import FairageError
from fairage.core.storage import write_csv, write_text
from fairage.page.render import PAGE

LABELS = "labels.csv"


def audit(source: str | Path, *, out: str | Path, settings: AuditSettings | None = None) -> Audit:
    """`source` is a table of counts, or a folder of platform/year/keyword/ folders of images."""
    source, out = Path(source).expanduser(), Path(out).expanduser()
    settings = settings or AuditSettings()
    tables = {name: out / f"{name}.csv" for name in Audit._fields}
    inputs = filter(None, (source, settings.keywords, settings.base_rates, settings.labels))
    for file in inputs:
        if file.expanduser().resolve() in [table.resolve() for table in tables.values()]:
            raise FairageError(
                f"The audit would write over {file}. Name another folder with --out."
            )
    keywords = keyword_table(settings.keywords, settings.base_rates)
    if source.is_dir():
        counts, keywords = _from_images(source, out, keywords, settings)
    else:
        counts = read_counts(source)
        keywords = with_controls(keywords, counts["keyword"])
    shipped_judge = source.is_dir() and settings.judge == "built-in"
    cells = judged_cells(counts, keywords, settings.judge_error, shipped_judge)
    summary = platform_summary(cells, _wanted(cells, keywords))
    result = Audit(cells, summary, keyword_totals(cells), yearly_changes(cells, summary))
    for name, table in result._asdict().items():
        write_csv(tables[name], table)
    about = {"judge": settings.judge, "judge_error": settings.judge_error}
    command = _command(source, settings)
    write_text(
        out / PAGE, render_audit(result, command=command, version=version("fairage"), **about)
    )
    return result


def _from_images(
    root: Path, out: Path, keywords: pd.DataFrame, settings: AuditSettings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    from fairage.audit.images import cell_folders, image_files  # these load torch
    from fairage.audit.labels import label_table
    from fairage.audit.tally import counted

    folders, files = cell_folders(root), image_files(root)
    keywords = with_controls(keywords, folders["keyword"])
    if len(strays := folders[~folders["keyword"].isin(keywords["keyword"])]):
        raise FairageError(
            f"The folder {strays['folder'].iloc[0]} is for no known keyword. Name it as one of "
            f"{', '.join(keywords['keyword'].unique())}, or list your own with --keywords."
        )
    own = out / LABELS
    earlier = settings.labels.expanduser() if settings.labels else own if own.exists() else None
    labels = label_table(root, files, keywords["attribute"].tolist(), settings.judge, earlier)
    if len(labels) and not (settings.labels and own.exists()):  # or edits to it would be lost
        write_csv(own, labels)
    return counted(labels[labels["file"].isin(files)], folders, keywords), keywords


def _wanted(cells: pd.DataFrame, keywords: pd.DataFrame) -> pd.DataFrame:
    """A whole audit: every cell that any platform has, and the list of keywords if it is in use."""
    listed = keywords if keywords["keyword"].isin(cells["keyword"]).any() else keywords.iloc[:0]
    both = pd.concat([cells, listed])
    return both.loc[~both["control"], CELL].drop_duplicates()


def _command(source: Path, settings: AuditSettings) -> str:
    """Of files, only their names: reports are shared."""
    words = ["fairage", "audit", source.absolute().name]
    for name in AuditSettings.__annotations__:
        if (value := getattr(settings, name)) != getattr(AuditSettings, name):
            words += [
                f"--{name.replace('_', '-')}",
                value.name if isinstance(value, Path) else str(value),
            ]
    return shlex.join(words)
