"""A wheel, installed outside the checkout, with real Prefect, MLflow and S3 servers on loopback.

The tests share one workspace, and each leaves it up to date.
"""

import io
import json
import os
import shutil
import signal
from datetime import UTC, datetime, timedelta

import boto3
import httpx
import pandas as pd
import pytest
from PIL import Image

from fairage.api import Ager, AgeSettings, demo_face
from fairage.core.parquet import read_table
from fairage.core.storage import file_sha256
from fairage.core.tensors import read_about
from tests import servers, tiny
from tests.servers import HOST, free_port, has_ended, running, started, until
from tests.workspaces import (
    commit,
    edited,
    environment,
    install_wheel,
    run,
    stages_run,
    tiny_params,
    write_faces,
    write_params,
)

DVC = ("python", "-m", "dvc")  # the venv borrows the package, and lacks its script
needs_seaweedfs = pytest.mark.skipif(not shutil.which("weed"), reason="SeaweedFS is not installed")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return install_wheel(tmp_path_factory.mktemp("team"))


@pytest.fixture(scope="module")
def workspace(packages):
    folder = packages.parents[3] / "study"
    (folder / "faces").mkdir(parents=True)
    run(folder, "fairage", "init", ".")
    params, preset = tiny_params("demo")
    del preset["balance_study"], params["arms"]["baseline"]
    preset["balance"]["faces_per_cell"] = 0
    preset["registry"] = {"limits": {"age_error": 60}}  # six steps teach no aging
    write_params(folder, params)
    write_faces(folder, 30)
    run(folder, *DVC, "repro")
    commit(folder, ".")
    return folder


def tracking(store):
    from mlflow import MlflowClient

    client = MlflowClient(store, store)
    return client, client.search_runs([client.get_experiment_by_name("fairage").experiment_id])


def test_the_wheel_adds_only_its_own_package_and_runs_the_main_job(packages, workspace):
    folders = {entry.name for entry in packages.iterdir() if (entry / "__init__.py").exists()}
    assert folders == {"fairage"}
    assert (workspace / "fairage").resolve() == packages / "fairage"
    assert "of non-white faces white" in (workspace / "reports/report.html").read_text("utf-8")
    assert "up to date" in run(workspace, *DVC, "status")


def test_an_upgrade_makes_the_results_that_it_reaches_stale(packages, workspace):
    with edited(packages / "fairage/train/losses.py", "import math", "import math  # new"):
        assert "train@fair" in json.loads(run(workspace, *DVC, "status", "--json"))
    with (
        edited(packages / "fairage/template/tasks/train.py", "def main", "# new\ndef main"),
        pytest.raises(AssertionError, match=r"from another fairage. Run `fairage init"),
    ):
        run(workspace, *DVC, "repro")
    assert stages_run(run(workspace, *DVC, "repro")) <= {"check"}


def test_the_champion_loads_as_a_pyfunc_and_ages_a_photo(workspace, monkeypatch):
    import mlflow

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{workspace / 'mlflow.db'}")
    model = mlflow.pyfunc.load_model("models:/fairage-demo@champion")
    aged = model.predict(pd.DataFrame({"photo": [tiny.encoded(demo_face())], "age": [70]}))
    direct = Ager(AgeSettings(models=(workspace / "artifacts/train/fair.safetensors",)))
    assert Image.open(io.BytesIO(aged["aged"][0])).tobytes() == (
        direct.open(demo_face()).still(70).tobytes()
    )


def test_experiments_and_their_diffs(workspace):
    try:
        run(workspace, *DVC, "exp", "run", "-S", "presets.demo.lifespan.ages=[30,60]", "fairness")
        metrics = json.loads(run(workspace, *DVC, "metrics", "diff", "--json"))
        plots = json.loads(
            run(workspace, *DVC, "plots", "diff", "--json", "--targets", "reports/plots")
        )
    finally:
        run(workspace, "git", "reset", "--hard")
        run(workspace, *DVC, "checkout", "--force")
    assert metrics["reports/metrics.json"]["fair.age_mae"]["diff"] != 0
    assert "errors" not in plots
    by_race = plots["data"]["reports/plots/built-in_by_race.png"]
    assert {picture["revisions"][0] for picture in by_race} == {"HEAD", "workspace"}


def test_training_on_two_hosts_survives_a_killed_rank(workspace, tmp_path):
    model, launcher = workspace / "artifacts/train/fair.safetensors", tmp_path / "twice.sh"
    launcher.write_text('"$@" & "$@" && wait $!')
    alone = read_about(model)["curves"]
    cluster = f"cluster: {{hosts: 2, launcher: [sh, {launcher}]}}"
    env = environment(workspace, GLOO_SOCKET_IFNAME="lo")
    command = [*DVC, "repro", "--force", "--single-item", "--no-run-cache", "train@fair"]
    try:
        with (
            edited(workspace / "params.yaml", "cluster: {}", cluster),
            started(command, tmp_path / "log", cwd=workspace, env=env) as dvc,
        ):
            until(lambda: "age encoder" in (tmp_path / "log").read_text() or dvc.poll())
            assert servers.listening_hosts(dvc) == {HOST}
            running(dvc, "-u", "tasks.train")[-1].kill()
            assert dvc.wait(300) == 0, (tmp_path / "log").read_text()
        shared = read_about(model)["curves"]
    finally:
        run(workspace, "git", "checkout", "dvc.lock")
        run(workspace, *DVC, "checkout", "--force")
    assert len(shared) == tiny.SCHEDULE.steps
    assert shared[0]["loss/pixel"] == pytest.approx(alone[0]["loss/pixel"], rel=0.05)


def test_a_rerun_closes_the_mlflow_run_of_a_killed_stage(workspace, tmp_path):
    client, before = tracking(f"sqlite:///{workspace / 'mlflow.db'}")

    def new_statuses():
        runs = client.search_runs([before[0].info.experiment_id])
        return [entry.info.status for entry in runs[: len(runs) - len(before)]]

    record = (*DVC, "repro", "--force", "--single-item", "record")
    with started(record, tmp_path / "log", cwd=workspace, env=environment(workspace)) as dvc:
        until(new_statuses, pause=0.01)
        stage = running(dvc, "tasks.record")[-1]
        stage.suspend()  # or it might finish first
        dvc.kill()
    assert "RUNNING" in new_statuses()
    stage.kill()
    assert "is still the champion" in run(workspace, *record)
    assert new_statuses()[:2] == ["FINISHED"] * 2 and new_statuses()[-1] == "KILLED"
    assert "RUNNING" not in new_statuses() and len(client.search_model_versions()) == 1


@needs_seaweedfs
class TestOnS3:
    @pytest.fixture(scope="class")
    @classmethod
    def s3_server(cls, tmp_path_factory):
        port = free_port()
        with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs"), port):
            yield f"http://{HOST}:{port}"

    def test_a_fresh_clone_that_pulls_has_nothing_to_rerun(self, workspace, s3):
        s3.create_bucket(Bucket="remote")
        clone = workspace.with_name("clone")
        run(workspace, "git", "clone", ".", clone)
        run(clone, "fairage", "init", ".")
        for folder, verb in ((workspace, "push"), (clone, "pull")):
            run(folder, *DVC, "remote", "add", "--local", "--default", "team", "s3://remote/dvc")
            run(folder, *DVC, verb)
        assert "up to date" in run(clone, *DVC, "status")
        assert stages_run(run(clone, *DVC, "repro")) == set()
        reports = (folder / "reports/report.html" for folder in (workspace, clone))
        assert len(set(map(file_sha256, reports))) == 1

    def test_ingestion_reads_what_a_folder_gives(self, s3, tmp_path):
        tiny.write_blobs(tmp_path, range(12))
        s3.create_bucket(Bucket="photos")
        for file in tmp_path.iterdir():
            s3.upload_file(file, "photos", f"all/{file.name}")
        there, here = (
            tiny.read(x).manifest.drop(columns="dataset") for x in ("s3://photos/all", tmp_path)
        )
        pd.testing.assert_frame_equal(there, here)

    def test_a_remote_mlflow_that_was_down_gets_the_run_later(self, workspace, s3, tmp_path):
        s3.create_bucket(Bucket="tracking")
        port, record = free_port(), (*DVC, "repro", "--force", "--single-item", "record")
        remote = {"MLFLOW_TRACKING_URI": f"http://{HOST}:{port}"}
        with pytest.raises(AssertionError, match=r"(?s)All results are kept.*exited with 75"):
            run(workspace, *record, **remote, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0")
        command = [
            *("mlflow", "server", f"--host={HOST}", f"--port={port}", "--workers=1"),
            *("--backend-store-uri=sqlite:///remote.db", "--artifacts-destination=s3://tracking"),
        ]
        env = environment(workspace, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false")
        with started(command, tmp_path / "log", cwd=tmp_path, env=env):
            until(lambda: servers.listens(port))
            assert "becomes the champion" in run(workspace, *record, **remote)
            assert {r.info.status for r in tracking(remote["MLFLOW_TRACKING_URI"])[1]} == {
                "FINISHED"
            }
        stored = boto3.Session().client("s3").list_objects_v2(Bucket="tracking")["Contents"]
        names = {item["Key"].rpartition("/")[2] for item in stored}
        assert {"report.html", "aging.safetensors", "faces.parquet"} <= names


class Patient(httpx.Client):
    """Prefect answers 503 while its database is busy, and its own client then asks again too."""

    def send(self, request, **options):
        send = super().send
        return until(lambda: (r := send(request, **options)).status_code != 503 and r, 60)


class Prefect:
    def __init__(self, port):
        self.http = Patient(base_url=f"http://{HOST}:{port}/api", trust_env=False, timeout=60)

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def deployments(self):
        return {each["name"]: each for each in self.post("/deployments/filter")}

    def start(self, name, **parameters):
        path = f"/deployments/{self.deployments()[name]['id']}/create_flow_run"
        return self.post(path, parameters=parameters)["id"]

    def state(self, run_id):
        return self.http.get(f"/flow_runs/{run_id}").json()["state"]

    def ended(self, run_id):
        ends = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")
        return until(lambda: (state := self.state(run_id))["type"] in ends and state, 400)

    def of(self, run_id, kind):
        return self.post(f"/{kind}/filter", flow_runs={"id": {"any_": [run_id]}})

    def tasks(self, run_id):
        """Once the server has heard the end of each."""

        def settled():
            found = self.of(run_id, "task_runs")
            return not {t["state_type"] for t in found} & {"PENDING", "RUNNING"} and found

        return {task["name"]: task for task in until(settled, 60)}

    def ran(self, run_id):
        stages = {n: t for n, t in self.tasks(run_id).items() if not n.startswith("find")}
        return {name for name, task in stages.items() if task["state_name"] == "Completed"}


class TestServed:
    @pytest.fixture(scope="class")
    @classmethod
    def served(cls, workspace):
        port, log = free_port(), workspace.with_name("serve.log")
        ports = f"--prefect-port={port}", f"--mlflow-port={free_port()}"
        env = environment(workspace, PREFECT_RUNNER_POLL_FREQUENCY="1")
        command = ["fairage", "serve", "--cron=0 0 29 2 *", *ports]
        with started(command, log, cwd=workspace, env=env) as process:
            until(lambda: "Serving" in log.read_text() or process.poll())
            prefect = Prefect(port)
            until(lambda: len(prefect.deployments()) == 7)
            yield process, prefect
            members = servers.family(process)
            os.kill(process.pid, signal.SIGTERM)
            until(lambda: all(map(has_ended, members)), 60)

    def test_deployments_are_versioned_and_typed_and_all_is_on_loopback(self, served):
        process, prefect = served
        deployments = prefect.deployments()
        assert {each["version"] for each in deployments.values()} == {tiny.VERSION}
        assert deployments["pipeline"]["schedules"][0]["schedule"]["cron"] == "0 0 29 2 *"
        with pytest.raises(httpx.HTTPStatusError):
            prefect.start("train", steps=-1)
        assert servers.listening_hosts(process) == {HOST}

    def test_runs_queue_and_rerun_only_what_their_own_parameters_reach(self, served, workspace):
        prefect, before = served[1], file_sha256(workspace / "params.yaml")
        changed = prefect.start("pipeline", race_weight=0.5)
        plain = prefect.start("pipeline")
        assert [prefect.ended(x)["type"] for x in (changed, plain)] == ["COMPLETED"] * 2
        first, second = (prefect.http.get(f"/flow_runs/{x}").json() for x in (changed, plain))
        assert first["end_time"] < second["start_time"]
        assert prefect.ran(plain) == set() and file_sha256(workspace / "params.yaml") == before
        own = {"train@fair", "lifespan@fair", "evaluate@fair", "fairness", "report", "record"}
        assert own <= prefect.ran(changed) <= own | {"check", "study_runs", "study"}

        artifacts = {a["key"]: a["data"] for a in prefect.of(changed, "artifacts")}
        assert "data:image/" in artifacts["faces-fair"] and "white" in artifacts["findings"]
        assert json.loads(artifacts["headline-metrics"])[0]["arm"] == "fair"
        client, runs = tracking(f"sqlite:///{workspace / 'mlflow.db'}")
        arm, parent = (r for r in runs if r.data.tags.get("prefect_run") == changed)
        assert parent.info.run_id in artifacts["mlflow"]
        assert arm.data.params["arm.race_weight"] == "0.5"
        assert client.get_model_version_by_alias("fairage-demo", "champion").version == 1
        assert "is not the champion" in client.get_model_version("fairage-demo", "2").tags["trial"]

    def test_a_bad_setting_is_not_retried(self, served):
        prefect = served[1]
        run_id = prefect.start("profile", settings={"ingest.sise": 64})
        assert "Unknown key" in prefect.ended(run_id)["message"]
        assert prefect.tasks(run_id)["check"]["run_count"] == 1

    def test_a_killed_stage_is_retried_and_a_cancelled_one_stops(self, served):
        process, prefect = served
        run_id = prefect.start("train", steps=100_000)
        first = until(lambda: running(process, "tasks.train"))[-1]
        first.kill()
        second = until(lambda: [p for p in running(process, "tasks.train") if p != first])[-1]
        prefect.post(f"/flow_runs/{run_id}/set_state", state={"type": "CANCELLING"})
        until(lambda: has_ended(second), 90)
        assert prefect.ended(run_id)["type"] == "CANCELLED"

    def test_a_scheduled_run_picks_up_new_data(self, served, workspace):
        """Last, as it changes the data."""
        prefect, manifest = served[1], workspace / "artifacts/data/manifest.parquet"
        count, deployment = len(read_table(manifest)), prefect.deployments()["profile"]["id"]
        write_faces(workspace, 10_000, first=1)
        soon = f"DTSTART:{datetime.now(UTC) + timedelta(seconds=12):%Y%m%dT%H%M%S}"
        once = {"schedule": {"rrule": f"{soon}\nRRULE:FREQ=YEARLY;COUNT=1"}}
        prefect.http.post(f"/deployments/{deployment}/schedules", json=[once]).raise_for_status()
        prefect.post(f"/deployments/{deployment}/schedule")

        def scheduled():
            runs = prefect.post("/flow_runs/filter", deployments={"id": {"any_": [deployment]}})
            return [each["id"] for each in runs if each["auto_scheduled"]]

        assert prefect.ended(until(scheduled, 30)[0])["type"] == "COMPLETED"
        assert len(read_table(manifest)) == count + 1
