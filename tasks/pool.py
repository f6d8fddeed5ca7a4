"""Workers for a stage that has many small trainings."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from fairage.core.device import best_device, card_gigabytes
from fairage.core.workers import process_pool, worker_count
from tasks.stage import in_preset, setting

FACE_PIXELS_A_GPU_GIGABYTE = 256  # so 16 GB for each worker at 64 pixels


@contextmanager
def training_pool() -> Iterator[Executor]:
    """An error drops the jobs that are not done."""
    pool = process_pool(_trainings_at_once())
    try:
        yield pool
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _trainings_at_once() -> int:
    """One to a core. A GPU takes as many as fit, as each spends much of its time off the card."""
    if best_device().type == "cpu":
        return worker_count()
    room = card_gigabytes(best_device()) * FACE_PIXELS_A_GPU_GIGABYTE
    return min(max(room // setting(in_preset("ingest.size"), int) ** 2, 1), worker_count())
