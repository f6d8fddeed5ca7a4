"""The real pipeline, tiny, in a copy of the checkout, through DVC."""

import json
import re
import zipfile
from dataclasses import asdict

import pytest

from fairage.core.parquet import read_table
from tests import tiny
from tests.workspaces import edited, new_workspace, run, stages_run, tiny_params


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The `cpu` preset, so that every part is trained, at a size that takes seconds."""
    params, preset = tiny_params("cpu")
    preset["ingest"]["size"] = tiny.SIZE
    pretrain, schedule = preset["pretrain"], asdict(tiny.SCHEDULE)
    pretrain["autoencoder"] |= {"generator": asdict(tiny.GENERATOR), "encoder": asdict(tiny.TRUNK)}
    for part in ("autoencoder", "teacher", "selector", "judge"):
        for network in (pretrain[part], pretrain[part].get("second", {})):
            network["schedule"] = schedule
    pretrain["mapping"] = schedule
    # ConvNeXt leaves autocast for one layer, which a teacher's gradient must get through.
    pretrain["teacher"]["second"]["architecture"] = "convnext"
    pretrain["judge"]["architecture"] = "squeeze_excite"
    folder = new_workspace(tmp_path_factory.mktemp("pipeline"), params)
    with zipfile.ZipFile(tiny.DEMO_FACES) as demo:
        demo.extractall(folder / "faces", demo.namelist()[::8])
    (folder.parent / "first_run.txt").write_text(run(folder, "dvc", "repro"))
    return folder


def test_it_writes_a_self_contained_report_and_says_where(workspace):
    report = workspace / "reports/report.html"
    assert f"Report: {report.resolve()}" in (workspace.parent / "first_run.txt").read_text()
    page = report.read_text(encoding="utf-8")
    assert "made from demo faces" in page and "not measured" in page
    assert {link[:11] for link in re.findall(r'(?:src|href)="([^"]*)"', page)} == {"data:image/"}
    assert str(workspace) not in page
    assert list(json.loads((workspace / "reports/metrics.json").read_text())) == [
        "baseline",
        "fair",
    ]
    assert not list(workspace.glob(".checkpoints/*"))


def test_only_test_faces_are_evaluated(workspace):
    manifest = read_table(workspace / "artifacts/data/manifest.parquet").set_index("file")
    pairs = read_table(workspace / "artifacts/evaluate/fair/faces.parquet")
    assert set(manifest.loc[pairs["file"], "split"]) == {"test"}


def test_dvc_shows_the_metrics_and_plots(workspace):
    assert "fair.age_mae" in run(workspace, "dvc", "metrics", "show")
    plots = json.loads(run(workspace, "dvc", "plots", "show", "--json"))
    assert "errors" not in plots and "Training loss" in plots["data"]


def test_mlflow_has_a_comparable_run_per_arm(workspace):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")
    found = client.search_runs([client.get_experiment_by_name("fairage").experiment_id])
    runs = {entry.info.run_name: entry for entry in found}
    metrics = json.loads((workspace / "reports/metrics.json").read_text())
    fair = runs["fair"]
    assert fair.data.metrics["age_mae"] == pytest.approx(metrics["fair"]["age_mae"], abs=1e-4)
    assert "n/race_drift/indian/female" in fair.data.metrics
    assert runs["baseline"].data.params["arm.race_weight"] == "0"
    assert fair.data.tags["mlflow.parentRunId"] == runs["cpu"].info.run_id
    assert fair.data.tags["mlflow.source.git.commit"] in run(workspace, "git", "rev-parse", "HEAD")
    assert len(fair.data.tags["data_sha256"]) == 64
    assert len(client.get_metric_history(fair.info.run_id, "loss/race")) == tiny.SCHEDULE.steps
    assert [file.path for file in client.list_artifacts(fair.info.run_id)] == [
        "model",
        "strips.png",
    ]
    assert {entry.info.status for entry in found} == {"FINISHED"}


def test_a_second_run_redoes_nothing_nor_does_editing_another_preset(workspace):
    assert stages_run(run(workspace, "dvc", "repro")) == set()
    with edited(workspace / "params.yaml", "faces_per_cell: ", "faces_per_cell: 1"):
        assert stages_run(run(workspace, "dvc", "repro")) == set()


def test_a_changed_source_file_dirties_only_the_stages_that_import_it(workspace):
    with edited(workspace / "fairage/train/losses.py", "import math", "import math  # edited"):
        stale = json.loads(run(workspace, "dvc", "status", "--json"))
    assert set(stale) == {"check", "train@baseline", "train@fair", "study_runs", "study"}


def test_a_broken_fairness_limit_fails_the_run_after_a_report_without_faces(workspace):
    section = "  cpu:\n    report: {show_faces: false, limits: {age_error: 0}}\n"
    with (
        edited(workspace / "params.yaml", "  cpu:\n", section),
        pytest.raises(AssertionError, match=r"fair: the age error is .* limit of 0"),
    ):
        run(workspace, "dvc", "repro")
    page = (workspace / "reports/report.html").read_text("utf-8")
    assert "Limits broken" in page and "image/jpeg" not in page


def test_a_broken_limit_stops_the_run_before_any_training(workspace):
    with (
        edited(workspace / "params.yaml", "limits: {}", "limits: {imbalance_ratio: {race: 2}}"),
        pytest.raises(AssertionError, match=r"imbalance_ratio of race is .* limit of 2") as stop,
    ):
        run(workspace, "dvc", "repro", "pretrain_autoencoder")
    assert stages_run(str(stop.value)) == {"check", "profile"}
    assert "Limits broken" in (workspace / "artifacts/profile/report.html").read_text("utf-8")


def test_more_sources_are_combined_and_watched_also_on_s3(workspace, s3):
    """Last, as it changes the data. The new source has only a table, with bands and a blank."""
    faces = iter(list(tiny.demo_faces().values())[1::8])
    rows = [
        "file;Age;Gender;Race",
        "0.png;50-69;F;East Asian",
        "1.png;Oct-19;M;",
        "2.png;3;M;Black",
    ]
    s3.create_bucket(Bucket="pipeline")
    s3.put_object(Bucket="pipeline", Key="extra/labels.csv", Body="\n".join(rows))

    def add_and_ingest(name):
        s3.put_object(Bucket="pipeline", Key=f"extra/{name}", Body=tiny.encoded(next(faces)))
        run(workspace, "dvc", "repro", "ingest")
        return read_table(workspace / "artifacts/data/real.parquet").set_index("file")

    before = read_table(workspace / "artifacts/data/manifest.parquet")
    more = "more_sources: {extra: 's3://pipeline/extra'}"
    with edited(workspace / "params.yaml", "more_sources: {}", more):
        assert "extra/1.png" not in add_and_ingest("0.png").index
        store = add_and_ingest("1.png")
    assert store.loc["extra/0.png", ["race", "age_band", "age_high"]].tolist() == [
        "asian",
        "50-59",
        69,
    ]
    assert store.loc["extra/1.png", "split"] == "unused"
    assert store.loc["faces/" + before["file"], "split"].tolist() == before["split"].tolist()
