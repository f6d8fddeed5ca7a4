"""`fairage init` keeps what the user made, and `fairage doctor` tells the truth."""

import socket

import pytest

from fairage.api import FairageError, doctor, init
from fairage.workspace import init as laying_out
from fairage.workspace import template
from tests.servers import HOST, free_port
from tests.workspaces import run


def upgrade(monkeypatch, changed, removed=()):
    files = template.template_files() | changed
    for name in removed:
        del files[name]
    for module in (template, laying_out):
        monkeypatch.setattr(module, "template_files", lambda: files)


def test_a_new_workspace_is_a_clean_repository_and_a_second_init_changes_nothing(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        assert init(tmp_path).to_merge == []
        assert run(tmp_path, "git", "status", "--short") == "?? notes.txt\n"
    template.require_current(tmp_path)


def test_an_upgrade_refreshes_only_what_the_user_has_not_edited(tmp_path, monkeypatch):
    init(tmp_path)
    for name in ("params.yaml", "prefect.yaml", "tasks/train.py", "tasks/watch.py"):
        (tmp_path / name).write_text("mine")
    new = dict.fromkeys(("params.yaml", "dvc.yaml", "tasks/train.py", "tasks/added.py"), b"new")
    upgrade(monkeypatch, new, removed=("tasks/audit.py", "tasks/watch.py"))
    with pytest.raises(FairageError, match="from another fairage"):
        template.require_current(tmp_path)

    assert {file.name for file in init(tmp_path).to_merge} == {"params.yaml.new", "train.py.new"}
    for name in ("params.yaml", "prefect.yaml", "tasks/train.py", "tasks/watch.py"):
        assert (tmp_path / name).read_text() == "mine"
    for name in ("params.yaml.new", "dvc.yaml", "tasks/added.py"):
        assert (tmp_path / name).read_text() == "new"
    assert not (tmp_path / "tasks/audit.py").exists()
    with pytest.raises(FairageError, match=r"Merge .*train\.py\.new"):
        template.require_current(tmp_path)
    (tmp_path / "tasks/train.py.new").unlink()
    template.require_current(tmp_path)


def test_a_workspace_of_another_environment_is_refused_until_init(tmp_path):
    init(tmp_path)
    (tmp_path / "fairage").unlink()
    (tmp_path / "fairage").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(FairageError, match="not linked to this environment"):
        template.require_current(tmp_path)
    init(tmp_path)
    template.require_current(tmp_path)


def test_a_folder_called_fairage_is_left_alone(tmp_path):
    (tmp_path / "fairage").mkdir()
    with pytest.raises(FairageError, match="in the way"):
        init(tmp_path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["fairage"]


def test_the_doctor_tells_what_is_there_from_what_is_not(tmp_path, monkeypatch, dlib_weights):
    init(tmp_path)
    monkeypatch.delenv("AWS_ENDPOINT_URL", raising=False)
    monkeypatch.setenv("PREFECT_API_URL", f"http://{HOST}:{free_port()}/api")
    with socket.create_server((HOST, 0)) as server:
        port = server.getsockname()[1]
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{HOST}:{port}")
        found = {finding.name: finding for finding in doctor(tmp_path)}
    usable = {name for name, finding in found.items() if finding.usable}
    assert {"CPU", "pipeline", "shipped", "dlib's recognition", "MLflow"} <= usable
    assert {"Prefect", "Dask", "S3", "DeepFace's race", "model_ir_se50.pth"} <= set(found) - usable
    assert "race_model_single_batch.pth" in found["DeepFace's race"].detail
    assert "PREFECT_API_URL" in found["Prefect"].detail and "secret" not in str(found)
