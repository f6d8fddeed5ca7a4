"""Worker processes, one to a core."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import NamedTuple

from loky import ProcessPoolExecutor, cpu_count

from fairage.core.orphans import die_with

MOST_WORKERS = 8
# Networks this small run faster one to a core than one after another on all cores.
_ONE_CORE_EACH = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TQDM_DISABLE"), "1"
)
# A worker keeps freed memory for its next job. At loky's own limit, it would be started anew.
_KEPT_MEMORY = {"LOKY_MAX_MEMORY_LEAK_SIZE": "2e9"}


class Workers(NamedTuple):
    pool: Executor
    size: int

    def map[Given, Result](
        self, job: Callable[[Given], Result], inputs: Iterable[Given]
    ) -> Iterator[Result]:
        """In order. Unlike loky's and Dask's own, it takes the inputs only as they are needed."""
        return Executor.map(self.pool, job, inputs, buffersize=2 * self.size)


def worker_count() -> int:
    return min(cpu_count(), MOST_WORKERS)


def process_pool(count: int, **variables: str) -> ProcessPoolExecutor:
    """Unlike the standard library's, it does not need the user's script to guard its main code."""
    env = _ONE_CORE_EACH | _KEPT_MEMORY | variables
    return ProcessPoolExecutor(count, env=env, initializer=die_with, initargs=(os.getpid(),))


def cpu_pool() -> ProcessPoolExecutor:
    return process_pool(worker_count(), CUDA_VISIBLE_DEVICES="")
