"""Run a training stage under torchrun, if `cluster` asks for several processes."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch
import torch.distributed as dist

from fairage.core.device import best_device
from fairage.core.errors import FairageError, PassingFault
from fairage.core.storage import write_text
from tasks import paths
from tasks.cluster import ClusterSettings, cluster_settings

RESTARTS = 3  # of all ranks, from the last checkpoint, when one of them is lost
REFUSAL = "refusal.txt"


def on_ranks(job: Callable[[], None]) -> None:
    """Run `job` here; or start this stage again as each rank, and run it there."""
    cluster = cluster_settings()
    if dist.is_torchelastic_launched():
        _as_rank(job, paths.CHECKPOINTS.resolve() / os.environ["TORCHELASTIC_RUN_ID"])
    elif cluster.processes * cluster.hosts == 1:
        job()
    else:
        paths.CHECKPOINTS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="ranks-", dir=paths.CHECKPOINTS) as meeting:
            _launch(cluster, Path(meeting).resolve())


def _launch(cluster: ClusterSettings, meeting: Path) -> None:
    """The ranks meet through files in that folder, as torchrun's own server listens everywhere."""
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError
    from torch.distributed.run import main as torchrun

    options = [
        *(f"--nnodes={cluster.hosts}", f"--nproc-per-node={cluster.processes}"),
        *("--rdzv-backend=c10d", "--rdzv-conf=store_type=file", "--local-addr=localhost"),
        *(f"--rdzv-endpoint={meeting / 'hosts'}", f"--rdzv-id={meeting.name}"),
        *(f"--max-restarts={RESTARTS}", f"--log-dir={meeting}"),
        *sys.orig_argv[1:],
    ]
    os.environ["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    if cluster.hosts == 1:
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        os.environ.update(GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback)
    try:
        if cluster.launcher:
            command = [sys.executable, "-m", "torch.distributed.run", *options]
            subprocess.run([*cluster.launcher, *command], check=True)
        else:
            torchrun(options)
    except (ChildFailedError, subprocess.CalledProcessError) as error:
        if (meeting / REFUSAL).exists():
            raise FairageError((meeting / REFUSAL).read_text("utf-8")) from error
        raise PassingFault("The training processes kept failing. The log has why.") from error


def _as_rank(job: Callable[[], None], meeting: Path) -> None:
    if (meeting / REFUSAL).exists():  # a restart would only end as the first try did
        sys.exit(1)
    if best_device().type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    rank, count, this_start = (int(os.environ[x]) for x in ("RANK", "WORLD_SIZE", "MASTER_PORT"))
    store = f"file://{meeting}/ranks-{this_start}"
    backend = dist.get_default_backend_for_device(best_device())
    dist.init_process_group(backend, store, rank=rank, world_size=count)
    try:
        job()
    except FairageError as error:
        if rank == 0:
            write_text(meeting / REFUSAL, str(error))
        dist.barrier()
        sys.exit(1)
    dist.destroy_process_group()
