"""Run the balancing study's models and arms, and keep each until its inputs change."""

import functools
import shutil
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from fairage.contest.arms import guesses, training_faces
from fairage.contest.models import seen_by, train_models
from fairage.contest.quality import quality_table
from fairage.contest.settings import SHIPPED_MODELS, Arm, ContestSettings, Seen
from fairage.contest.split import contest_split
from fairage.core.parquet import write_table
from fairage.core.shipped import SHIPPED, shipped_file
from fairage.core.storage import file_sha256, write_json
from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.evaluate.training_hashes import people_seen
from tasks import paths
from tasks.judging import built_in_judge
from tasks.pool import training_pool
from tasks.resume import job_key
from tasks.stage import in_preset, setting

GUESSES, QUALITY, DONE = "guesses.parquet", "quality.parquet", "done.json"
SHIPPED_FILES = [shipped_file(part) for part in ("generator", "encoder", "teacher")]

_hash_once = functools.cache(file_sha256)  # no input changes while the stage runs


@functools.cache
def contest_settings() -> ContestSettings:
    return setting(in_preset("balance_study"), ContestSettings)


@functools.cache
def contest_faces() -> Faces:
    faces, settings = in_own_frame(Faces.load(paths.store("real"))), contest_settings()
    trained_on = people_seen(faces, SHIPPED_FILES) if settings.shipped_models else False
    return Faces(contest_split(faces.table, settings.split, trained_on), faces.pixels)


def quality_of(drawn: Faces, models: str) -> pd.DataFrame:
    faces, judge = contest_faces(), built_in_judge()
    return quality_table(drawn, seen_by(faces, models).split("train"), faces.split("test"), judge)


def finished_arms() -> dict[Arm, Path]:
    """Each arm's folder, whose name holds the key of all that went into it."""
    settings, inputs = contest_settings(), [paths.store("real")]
    inputs += SHIPPED_FILES * settings.shipped_models

    def folder(name: str, *what: object, judged: bool = False) -> Path:
        files = [*inputs, *[paths.frozen("judge")] * judged]
        return paths.CONTEST_RUNS / f"{name}-{job_key((settings.split, *what), files, _hash_once)}"

    backbone, each_arm = (
        setting("backbone", str),
        (settings.target, settings.faces_per_cell, settings.seeds, settings.schedule),
    )
    used = [seen for seen in settings.models if any(arm.models == seen for arm in settings.arms())]
    models: dict[str, Path] = {
        seen: folder(f"models@{seen}", settings.models[seen], backbone) for seen in used
    }
    arms = {
        arm: folder(arm.name, each_arm, models.get(arm.models), judged=True)
        for arm in settings.arms()
    }
    _run_missing("models", {models[seen]: functools.partial(_train_models, seen) for seen in used})
    sources = {**models, SHIPPED_MODELS: SHIPPED, "": Path()}
    longest_first = sorted(arms, key=lambda arm: not arm.models)  # so the workers end together
    _run_missing(
        "arms",
        {arms[arm]: functools.partial(_run_arm, arm, sources[arm.models]) for arm in longest_first},
    )
    for stale in set(paths.CONTEST_RUNS.iterdir()) - {*models.values(), *arms.values()}:
        (shutil.rmtree if stale.is_dir() else Path.unlink)(stale)
    return arms


def _run_missing(title: str, jobs: dict[Path, Callable[[Path], None]]) -> None:
    with training_pool() as pool:
        started = [
            pool.submit(_finish, job, out) for out, job in jobs.items() if not (out / DONE).exists()
        ]
        for future in tqdm(
            started, title, len(jobs), initial=len(jobs) - len(started), disable=not jobs
        ):
            future.result()


def _finish(job: Callable[[Path], None], out: Path) -> None:
    job(out)
    write_json(out / DONE, {})
    shutil.rmtree(paths.CHECKPOINTS / out.name, ignore_errors=True)


def _train_models(seen: Seen, out: Path) -> None:
    faces, settings = seen_by(contest_faces(), seen), contest_settings().models[seen]
    train_models(faces, settings, setting("backbone", str), paths.CHECKPOINTS / out.name, out)


def _run_arm(arm: Arm, models: Path, out: Path) -> None:
    faces, settings = contest_faces(), contest_settings()
    training = training_faces(faces, arm, settings, models)
    if training.table["synthetic"].any():
        write_table(
            out / QUALITY, quality_of(training.select(training.table["synthetic"]), arm.models)
        )
    write_table(
        out / GUESSES, guesses(faces, training, arm, settings, paths.CHECKPOINTS / out.name)
    )
