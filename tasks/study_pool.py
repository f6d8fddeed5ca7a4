"""Run a study's arms and seeds side by side, and keep each result until its inputs change."""

from concurrent.futures import Future
from dataclasses import replace

from loky import ProcessPoolExecutor, cpu_count
from tqdm import tqdm

from fairage.core.device import best_device
from fairage.core.storage import atomic, read_table, write_table
from fairage.data.crops import in_own_crop
from fairage.data.faces import Faces
from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.pairs import measure_pairs
from fairage.evaluate.panel import EvaluateSettings
from fairage.lifespan.aging import LifespanSettings, age_test_faces
from fairage.lifespan.strips import group_strips, stacked
from fairage.models.classifier import Classifier
from fairage.models.sam import Sam
from fairage.models.weights import load_model
from fairage.study.settings import Run, StudySettings
from fairage.train.settings import ArmSettings
from tasks import paths
from tasks.arm import TrainSection, arm_inputs, train_and_save
from tasks.resume import job_key
from tasks.stage import in_preset, raw_setting, setting

MOST_WORKERS = 8
# Networks this small run faster one to a core than one after another on all cores.
_WORKER_VARIABLES = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TQDM_DISABLE": "1"}


def finish_runs() -> None:
    study = setting(in_preset("study"), StudySettings)
    runs = study.runs()
    workers = min(cpu_count(), MOST_WORKERS) if best_device().type == "cpu" else 1
    pool = ProcessPoolExecutor(workers, env=_WORKER_VARIABLES)
    started: dict[tuple[str, int], Future[None]] = {}
    try:
        for run in runs:
            key = _key(run, study.arms[run.start] if run.start else None)
            result = paths.study_run(run.name, run.seed, "parquet")
            if result.exists() and read_table(result).attrs["key"] == key:
                continue
            if run.start and (start := started.get((run.start, run.seed))):
                start.result()
            started[run.name, run.seed] = pool.submit(_train_and_measure, run, key)
        for job in tqdm(
            started.values(), "study", len(runs), initial=len(runs) - len(started), unit="run"
        ):
            job.result()
    finally:
        pool.shutdown(kill_workers=True)
    stems = {paths.study_run(run.name, run.seed, "parquet").stem for run in runs}
    for file in paths.STUDY_RUNS.iterdir():
        if file.stem not in stems:
            file.unlink()


def _section(run: Run) -> TrainSection:
    section = setting(in_preset("train"), TrainSection)
    return replace(section, schedule=replace(section.schedule, seed=run.seed))


def _key(run: Run, start: ArmSettings | None) -> str:
    section = _section(run)
    others = [
        raw_setting(key) for key in ("backbone", in_preset("lifespan"), in_preset("evaluate"))
    ]
    inputs = [file for arm in filter(None, (run.arm, start)) for file in arm_inputs(arm, section)]
    return job_key(
        (run, start, section, others), [*inputs, paths.frozen("judge"), paths.JUDGED_SOURCES]
    )


def _train_and_measure(run: Run, key: str) -> None:
    result, model, picture = (
        paths.study_run(run.name, run.seed, s) for s in ("parquet", "safetensors", "png")
    )
    result.unlink(missing_ok=True)  # it is written last, and says that the other two are whole
    start = paths.study_run(run.start, run.seed, "safetensors") if run.start else None
    train_and_save(run.arm, _section(run), model, start)
    real = Faces.load(paths.store("real"))
    sam = Sam.load(model, paths.frozen("encoder"), paths.frozen("synthesis"))
    aged = age_test_faces(sam, real, setting(in_preset("lifespan"), LifespanSettings))
    with atomic(picture) as scratch:
        stacked([strip.picture for strip in group_strips(real, aged)]).save(scratch)
    real, aged = (
        Faces(faces.table, in_own_crop(faces.pixels, faces.frame)) for faces in (real, aged)
    )
    judge = BuiltInJudge(load_model(paths.frozen("judge"), Classifier))
    evaluate = setting(in_preset("evaluate"), EvaluateSettings)
    pairs = measure_pairs(real, aged, read_table(paths.JUDGED_SOURCES), judge, evaluate)
    pairs["seed"], pairs.attrs = run.seed, {"key": key}
    write_table(result, pairs)
