import os
from pathlib import Path

import pytest

from tests import tiny

os.environ.update(DO_NOT_TRACK="1", DVC_NO_ANALYTICS="1", MLFLOW_DISABLE_TELEMETRY="true")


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
