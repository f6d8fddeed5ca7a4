"""Several processes give what one gives: training on ranks, and reading and judging on Dask."""

import os
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from distributed import LocalCluster
from safetensors.torch import load_file

from fairage.core import dask_pool
from fairage.core.errors import FairageError, PassingFault
from fairage.core.shipped import shipped_file
from fairage.core.workers import Workers
from fairage.data import cropper
from fairage.data.faces import Faces
from fairage.evaluate import sharded
from fairage.evaluate.judges import FEATURES, BuiltInJudge
from fairage.evaluate.panel import observe
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model
from tests import ranks, tiny
from tests.servers import free_port, has_ended, running, started, until


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, "-m", "tests.ranks", folder]
    processes = [subprocess.Popen([*command, *place], env=env) for place in ("01", "02", "12")]
    assert [process.wait(300) for process in processes] == [0, 0, 0]
    return folder


@pytest.mark.parametrize("name", ranks.NAMES)
def test_two_ranks_train_the_model_that_one_process_trains(trained, name):
    alone, first, second = (load_file(trained / f"{name}-{end}") for end in ("0-1", "0-2", "1-2"))
    assert all(torch.equal(first[key], second[key]) for key in first)
    torch.testing.assert_close(first["losses"], alone["losses"], rtol=1e-2, atol=1e-4)
    # Mostly they agree to 1e-5, but rounding can put a pixel on the other side of a loss's kink.
    assert (first["gradient"] - alone["gradient"]).norm() < 0.01 * alone["gradient"].norm()
    for key in (key for key in alone if "running_" in key):
        torch.testing.assert_close(first[key], alone[key], rtol=0.02, atol=0.005)


def test_a_process_and_its_children_end_with_their_owner(tmp_path):
    follower = (
        "import subprocess, sys; from fairage.core.orphans import die_with; "
        "child = subprocess.Popen(['sleep', '99']); die_with(int(sys.argv[1])); child.wait()"
    )
    with (
        started(["sleep", "99"], tmp_path / "log") as owner,
        started([sys.executable, "-c", follower, str(owner.pid)], tmp_path / "log") as process,
    ):
        (child,) = until(lambda: running(process, "sleep"), 30)
        owner.kill()
        until(lambda: has_ended(child) and process.poll() is not None, 10)


def test_a_batch_that_cannot_be_shared_is_refused():
    assert tiny.SCHEDULE.faces_a_rank(2) == 2
    for count in (3, 4):
        with pytest.raises(FairageError, match=f"of 4 cannot be shared among {count}"):
            tiny.SCHEDULE.faces_a_rank(count)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as local:
        yield local


class LosingOne:
    """A pool of which a worker is killed as the third job is given out."""

    def __init__(self, pool, cluster):
        self.pool, self.cluster, self.jobs = pool, cluster, 0

    def submit(self, *job):
        future, self.jobs = self.pool.submit(*job), self.jobs + 1
        if self.jobs == 3:
            os.kill(self.cluster.workers[0].pid, signal.SIGKILL)
        return future


def test_ingestion_on_dask_gives_the_same_faces_though_a_worker_dies(
    cluster, tmp_path, monkeypatch
):
    monkeypatch.setattr(cropper, "BATCH_FILES", 10)
    tiny.write_blobs(tmp_path, range(75))
    with dask_pool.dask_workers(cluster.scheduler_address) as workers:
        pool = LosingOne(workers.pool, cluster)
        spread = tiny.read(tmp_path, cluster=Workers(pool, workers.size))
    monkeypatch.undo()
    alone = tiny.read(tmp_path)
    assert pool.jobs == 7 and len(alone.manifest) == 75
    pd.testing.assert_frame_equal(spread.manifest, alone.manifest)
    assert np.array_equal(tiny.pixels_of(spread), tiny.pixels_of(alone))


def test_judging_on_dask_gives_the_same_verdicts_though_a_worker_dies(cluster, monkeypatch):
    monkeypatch.setattr(sharded, "BLOCK_FACES", 4)
    pixels = np.stack([np.asarray(face) for face in list(tiny.demo_faces().values())[::80]])
    faces = Faces(pd.DataFrame({"number": range(len(pixels))}), pixels)
    with dask_pool.dask_workers(cluster.scheduler_address) as workers:
        pool = LosingOne(workers.pool, cluster)
        spread = sharded.observe_on(Workers(pool, 2), shipped_file("judge"), False, faces)
    alone = observe(faces, [BuiltInJudge(shipped_model("judge", Classifier))])
    assert pool.jobs > 3 and alone["judged_race"].nunique() > 2
    assert np.allclose(np.stack(spread.pop(FEATURES)), np.stack(alone.pop(FEATURES)), atol=1e-3)
    pd.testing.assert_frame_equal(spread, alone, atol=1e-3)


def test_workers_with_other_code_are_refused(cluster, monkeypatch):
    own = os.getpid()
    monkeypatch.setattr(dask_pool, "code_fingerprint", lambda: os.getpid() == own)
    with (
        pytest.raises(FairageError, match="Install this very fairage"),
        dask_pool.dask_workers(cluster.scheduler_address),
    ):
        pass


def test_a_scheduler_that_is_down_is_a_passing_fault(monkeypatch):
    monkeypatch.setattr(dask_pool, "WAIT_SECONDS", 0.3)
    with (
        pytest.raises(PassingFault, match="No Dask scheduler answers"),
        dask_pool.dask_workers(f"tcp://127.0.0.1:{free_port()}"),
    ):
        pass
