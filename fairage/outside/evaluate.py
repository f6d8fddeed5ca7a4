"""`fairage evaluate`, from the table of pairs to the files that it writes."""

import shlex
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from fairage.core.errors import FairageError
from fairage.core.parquet import write_table
from fairage.core.storage import file_sha256, write_csv, write_text
from fairage.evaluate.judges import BUILT_IN
from fairage.fairness.limits import broken_limits
from fairage.fairness.results import Results, fairness_results
from fairage.fairness.table import OVERALL, pair_key, rows_where
from fairage.outside.measure import Measured, judge_names, measure
from fairage.outside.pair_table import read_pairs
from fairage.outside.settings import PairsSettings
from fairage.page.render import PAGE
from fairage.report.gallery import Gallery
from fairage.report.page import render_results, save_plots


@dataclass(frozen=True)
class Evaluation:
    faces: pd.DataFrame  # a row per pair and judge
    results: Results
    rejected: pd.DataFrame
    broken_limits: list[str]

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        return self.results.headline()


def evaluate(
    pairs: str | Path, *, out: str | Path, settings: PairsSettings | None = None
) -> Evaluation:
    """Judge the pairs of a table, and write the figures and a report into `out`.

    A broken limit is no error here: it is listed in the result's `broken_limits`.
    """
    file, out = Path(pairs).expanduser(), Path(out).expanduser()
    settings = settings or PairsSettings()
    sources, wanted = read_pairs(file, settings)
    models = wanted["model"].unique().tolist()
    for name in filter(None, (settings.baseline, *settings.limits.models)):
        _require_among(name, models, "model")
    taught = _taught(settings.taught_by, models, judge_names(settings, wanted))
    if not _shared(wanted, len(models)).any():
        raise FairageError(f"The models of {file} share no pair. Evaluate them one at a time.")
    measured = measure(sources, wanted, settings)
    faces = pd.concat(measured.pairs.values(), ignore_index=True)
    faces["shared"] = _shared(faces, len(models))
    arms = {model: faces[faces["shared"] & (faces["model"] == model)] for model in models}
    results = fairness_results(arms, measured.sources.verdicts, settings.baseline, taught)
    unlabelled = not rows_where(
        results.groups, kind="judge", by=OVERALL, metric="race_error", judge=BUILT_IN
    )["n"].all()
    if unlabelled:
        results = results.with_shipped_error()
    evaluation = Evaluation(
        faces, results, measured.rejected, broken_limits(results.groups, settings.limits)
    )
    write_table(out / "faces.parquet", faces)
    write_csv(out / "rejected.csv", measured.rejected)
    results.save(out, out / "metrics.json")
    gallery = Gallery(measured.sources.pixels, measured.aged, arms) if settings.show_faces else None
    page = render_results(
        "outside/report.html.jinja",
        results,
        save_plots(results, out / "plots"),
        gallery,
        evaluation.broken_limits,
        shipped_error=unlabelled,
        **_about(file, measured, evaluation, settings),
    )
    write_text(out / PAGE, page)
    return evaluation


def _shared(pairs: pd.DataFrame, models: int) -> pd.Series:
    return pairs.groupby(pair_key(pairs))["model"].transform("nunique") == models


def _require_among(name: str, known: list[str], what: str) -> None:
    if name not in known:
        raise FairageError(f"There is no {what} {name!r} here, only {', '.join(known)}.")


def _taught(entries: tuple[str, ...], models: list[str], judges: list[str]) -> set[tuple[str, str]]:
    """Pairs of a model and a judge that taught it."""
    taught = set()
    for entry in entries:
        model, _, judge = entry.rpartition("=")
        _require_among(judge, judges, "judge")
        if model:
            _require_among(model, models, "model")
        taught |= {(name, judge) for name in ([model] if model else models)}
    return taught


def _about(
    file: Path, measured: Measured, evaluation: Evaluation, settings: PairsSettings
) -> dict[str, Any]:
    """Of files, only the table's name: reports are shared."""
    judge = evaluation.faces["judge"].iloc[0]
    pairs, sources = (
        rows_where(t, judge=judge) for t in (evaluation.faces, measured.sources.verdicts)
    )
    judges = ",".join(evaluation.faces["judge"].unique())
    words = ["fairage", "evaluate", file.name, "--judge", judges]
    words += ["--identity", measured.identity_model or "none", "--crop", settings.crop]
    limits = asdict(settings.limits)
    repeated = {
        "--real": [settings.real and Path(settings.real).name],
        "--baseline": [settings.baseline],
        "--taught-by": settings.taught_by,
        "--max-drift": [limits["drift"]],
        "--max-age-error": [limits["age_error"]],
        "--gate": limits["models"],
        "--column": [f"{role}={header}" for role, header in settings.columns.items()],
        "--rename": [
            f"{c}:{a}={b}" for c, names in settings.rename.items() for a, b in names.items()
        ],
    }
    for option, values in repeated.items():
        words += [word for value in values if value is not None for word in (option, str(value))]
    return {
        "command": shlex.join(words),
        "version": version("fairage"),
        "table_sha256": file_sha256(file),
        "identity_model": measured.identity_model,
        "sources": sources,
        "pairs": pairs,
    }
