"""Worker processes, one to a core."""

from loky import ProcessPoolExecutor, cpu_count

MOST_WORKERS = 8
# Networks this small run faster one to a core than one after another on all cores.
_ONE_CORE_EACH = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "TQDM_DISABLE"), "1"
)


def worker_count() -> int:
    return min(cpu_count(), MOST_WORKERS)


def cpu_pool() -> ProcessPoolExecutor:
    """Unlike the standard library's, it does not need the user's script to guard its main code."""
    return ProcessPoolExecutor(worker_count(), env={**_ONE_CORE_EACH, "CUDA_VISIBLE_DEVICES": ""})
