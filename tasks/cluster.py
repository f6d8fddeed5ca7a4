"""Where the work is done. No result depends on it, so a change here reruns nothing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from fairage.core.dask_pool import dask_workers
from fairage.core.settings import Settings
from fairage.core.workers import Workers
from tasks.stage import params, setting


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    dask: str | None = None  # the address of a scheduler, for ingestion and evaluation
    processes: int = 1  # that train one model, on each host
    hosts: int = 1
    launcher: tuple[str, ...] = ()  # a command that starts what follows it once on each host

    def __post_init__(self) -> None:
        self.require_positive("processes", "hosts")
        if self.hosts > 1 and not self.launcher:
            raise ValueError("several hosts need a launcher, such as [srun, --nodes=2]")


def cluster_settings() -> ClusterSettings:
    return setting("cluster", ClusterSettings) if "cluster" in params() else ClusterSettings()


@contextmanager
def cluster_workers() -> Iterator[Workers | None]:
    if scheduler := cluster_settings().dask:
        with dask_workers(scheduler) as workers:
            yield workers
    else:
        yield None
