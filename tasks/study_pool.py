"""Run a study's arms and seeds side by side, and keep each result until its inputs change."""

import functools
from concurrent.futures import Future
from dataclasses import replace

from tqdm import tqdm

from fairage.core.parquet import read_table, write_table
from fairage.core.storage import file_sha256
from fairage.core.tensors import read_about
from fairage.data.faces import Faces
from fairage.study.settings import Run, StudySettings
from fairage.train.settings import ArmSettings
from tasks import paths
from tasks.arm import TrainSection, arm_inputs, train_and_save
from tasks.evaluate import measured
from tasks.lifespan import aged_with
from tasks.pool import training_pool
from tasks.resume import job_key
from tasks.stage import in_preset, raw_setting, setting

_hash_once = functools.cache(file_sha256)  # no input changes while the stage runs


def finish_runs() -> None:
    study = setting(in_preset("study"), StudySettings)
    runs = study.runs()
    started: dict[tuple[str, int], Future[None]] = {}
    with training_pool() as pool:
        for run in runs:
            keys = _keys(run, study.arms[run.start] if run.start else None)
            result = paths.study_run(run.name, run.seed, "parquet")
            if result.exists() and read_table(result).attrs["key"] == keys[1]:
                continue
            if run.start and (start := started.get((run.start, run.seed))):
                start.result()
            started[run.name, run.seed] = pool.submit(_train_and_measure, run, *keys)
        for job in tqdm(
            started.values(), "study", len(runs), initial=len(runs) - len(started), unit="run"
        ):
            job.result()
    stems = {paths.study_run(run.name, run.seed, "parquet").stem for run in runs}
    for file in paths.STUDY_RUNS.iterdir():
        if file.stem not in stems:
            file.unlink()


def _section(run: Run) -> TrainSection:
    section = setting(in_preset("train"), TrainSection)
    return replace(section, schedule=replace(section.schedule, seed=run.seed))


def _keys(run: Run, start: ArmSettings | None) -> tuple[str, str]:
    """Of its training and of its result, so that a new judge or new ages train nothing again."""
    section = _section(run)
    inputs = [file for arm in filter(None, (run.arm, start)) for file in arm_inputs(arm, section)]
    trained = job_key((run, start, section, raw_setting("backbone")), inputs, _hash_once)
    measuring = [trained, *(raw_setting(in_preset(key)) for key in ("lifespan", "evaluate"))]
    return trained, job_key(measuring, [paths.frozen("judge"), paths.JUDGED_SOURCES], _hash_once)


def _train_and_measure(run: Run, training_key: str, result_key: str) -> None:
    result, model, picture = (
        paths.study_run(run.name, run.seed, s) for s in ("parquet", "safetensors", "png")
    )
    result.unlink(missing_ok=True)  # it is written last, and says that the other two are whole
    if not model.exists() or read_about(model).get("key") != training_key:
        start = paths.study_run(run.start, run.seed, "safetensors") if run.start else None
        train_and_save(run.arm, _section(run), model, start, key=training_key)
    real = Faces.load(paths.store("real"))
    pairs = measured(real, aged_with(model, real, picture))
    pairs["seed"], pairs.attrs = run.seed, {"key": result_key}
    write_table(result, pairs)
