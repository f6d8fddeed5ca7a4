"""Workers for a stage that has many small trainings."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

from fairage.core.device import best_device
from fairage.core.workers import cpu_pool


@contextmanager
def training_pool() -> Iterator[Executor]:
    """One to a core, or one for a GPU. An error drops the jobs that are not done."""
    on_cpu = best_device().type == "cpu"
    pool = cpu_pool() if on_cpu else ThreadPoolExecutor(1)
    try:
        yield pool
    except BaseException:
        pool.shutdown(**{"kill_workers" if on_cpu else "cancel_futures": True})
        raise
    pool.shutdown()
