import importlib.util
import os
import shutil
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")  # before torch loads: two workers share the cores

import boto3
import pytest
from moto.server import ThreadedMotoServer

from fairage.data.embeddings import WEIGHTS_FILE
from tests import tiny

os.environ.update(DO_NOT_TRACK="1", DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true")

LONGEST = ("test_team.py", "test_presets.py", "test_pipeline.py")


def pytest_collection_modifyitems(items):
    """The long files first, so that neither worker is left with one at the end."""
    items.sort(key=lambda item: [*LONGEST, item.path.name].index(item.path.name))


@pytest.fixture(scope="session")
def shared():
    """Reference data that is too large, or not ours, to keep in the repository."""
    folder = Path(os.environ.get("FAIRAGE_TEST_DATA", tiny.ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip("no reference data: set FAIRAGE_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def faces():
    return tiny.labelled_faces(160)


@pytest.fixture
def parts():
    return tiny.frozen_parts()


@pytest.fixture
def dlib_weights(tmp_path_factory, monkeypatch):
    """dlib's recognition model where DeepFace would put it, from a package that only tests use."""
    package = Path(importlib.util.find_spec("face_recognition_models").origin).parent
    home = tmp_path_factory.mktemp("deepface")
    (home / WEIGHTS_FILE).parent.mkdir(parents=True)
    monkeypatch.setenv("DEEPFACE_HOME", str(home))
    return shutil.copy(package / "models" / Path(WEIGHTS_FILE).name, home / WEIGHTS_FILE)


@pytest.fixture(scope="session")
def s3_server():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path_factory):
    """A client of a mock S3 on loopback, which boto3's variables now point to."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    empty = tmp_path_factory.mktemp("aws") / "config"
    empty.touch()
    variables = {
        "ENDPOINT_URL": s3_server,
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "us-east-1",
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": str(empty),
        "SHARED_CREDENTIALS_FILE": str(empty),
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    return boto3.Session().client("s3")


@pytest.fixture
def deepface_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPFACE_HOME", str(tmp_path))
    monkeypatch.setenv("DEEPFACE_BACKEND_ENGINE", "pytorch")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from deepface.commons import weight_utils
    from deepface.modules import modeling

    def offline(url):
        raise ConnectionError("tests download nothing")

    monkeypatch.setattr(weight_utils, "ensure_source_is_reachable", offline)
    folder = tmp_path / ".deepface/weights"
    folder.mkdir(parents=True, exist_ok=True)
    yield folder
    vars(modeling).pop("cached_models", None)
    for file in folder.iterdir():  # 0.5 GB each
        file.unlink()
