"""From a study's runs to its results: files, and MLflow runs."""

from dataclasses import asdict

import pandas as pd

from fairage.core.figures import save_figure
from fairage.core.parquet import read_table, write_table
from fairage.core.storage import write_text
from fairage.data.faces import Faces
from fairage.fairness.table import fairness_table, rows_where
from fairage.fairness.wording import first_judge
from fairage.models.generator import Generator
from fairage.models.weights import load_model
from fairage.study.plots import sweep_plot, truncation_plot
from fairage.study.settings import StudySettings
from fairage.study.summary import summary
from fairage.study.targets import target_table
from fairage.study.truncation import truncation_table
from tasks import paths
from tasks.judging import built_in_judge
from tasks.provenance import run_tags, settings_in_use, training_curves
from tasks.stage import in_preset, setting
from tasks.tracking import group_metrics, log_metrics, mlflow_run, tracking


def write_results() -> None:
    study = setting(in_preset("study"), StudySettings)
    runs = {
        (r.name, r.seed): read_table(paths.study_run(r.name, r.seed, "parquet"))
        for r in study.runs()
    }
    real = read_table(paths.JUDGED_SOURCES)

    def pooled(seeds: tuple[int, ...]) -> pd.DataFrame:
        names = dict.fromkeys(name for name, seed in runs if seed in seeds)
        arms = {n: pd.concat([runs[n, s] for s in seeds if (n, s) in runs]) for n in names}
        return fairness_table(arms, real)

    table, by_seed = pooled(study.seeds), {seed: pooled((seed,)) for seed in study.seeds}
    targets = target_table(first_judge(table))
    mixes = truncation_table(
        Faces.load(paths.store("real")),
        load_model(paths.frozen("generator"), Generator),
        built_in_judge(),
        study.truncations,
        study.generated_faces,
    )
    seeds = pd.concat([part.assign(seed=seed) for seed, part in by_seed.items()])
    for name, content in {
        "groups": table,
        "seeds": seeds,
        "targets": targets,
        "truncation": mixes,
    }.items():
        write_table(paths.STUDY / f"{name}.parquet", content)
    save_figure(paths.STUDY / "sweep.png", sweep_plot(first_judge(table), study))
    save_figure(paths.STUDY / "truncation.png", truncation_plot(mixes))
    each = {seed: first_judge(part) for seed, part in by_seed.items()}
    write_text(paths.STUDY / "results.md", summary(first_judge(table), each, targets, study))
    _record(study, table)
    print(f"{targets['met'].sum()} of {len(targets)} targets are met: {paths.STUDY / 'results.md'}")


def _record(study: StudySettings, table: pd.DataFrame) -> None:
    """A parent run, and a child per arm with its seeds pooled, so that the arms can be compared."""
    judge, settings = table["judge"].iloc[0], settings_in_use()
    shared = {"source": settings["source"], **settings["presets"][settings["preset"]]}
    del shared["study"]
    tags, runs = run_tags(judge), study.runs()
    with tracking() as client, mlflow_run(client, "race-loss study", tags, shared) as parent:
        log_metrics(client, parent, group_metrics(rows_where(table, kind="judge"), judge), {})
        client.log_artifacts(parent, str(paths.STUDY))
        for name, arm in {run.name: run.arm for run in runs}.items():
            seeds = [run.seed for run in runs if run.name == name]
            own = {
                "arm": asdict(arm),
                "seeds": seeds,
                "start": study.fine_tune.get(name, "scratch"),
            }
            with mlflow_run(
                client, name, {**tags, "mlflow.parentRunId": parent}, shared | own
            ) as child:
                curves = {
                    f"seed_{s}/": training_curves(paths.study_run(name, s, "safetensors"))
                    for s in seeds
                }
                log_metrics(
                    client, child, group_metrics(rows_where(table, arm=name), judge), curves
                )
                client.log_artifact(child, str(paths.study_run(name, seeds[0], "png")))
