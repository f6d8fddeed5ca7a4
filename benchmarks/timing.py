"""Time jobs side by side."""

import statistics
import time
from collections.abc import Callable, Mapping

import torch

Job = Callable[[], object]


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def side_by_side(
    title: str, jobs: Mapping[str, Job], repeats: int, warm_ups: int = 1
) -> dict[str, float]:
    """Medians, printed with their ratio to the first job's. The jobs take turns."""
    for job in [*jobs.values()] * warm_ups:
        seconds(job)
    rounds = [[seconds(job) for job in jobs.values()] for _ in range(repeats)]
    medians = dict(zip(jobs, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    first = next(iter(medians.values()))
    for name, median in medians.items():
        print(f"{title:22} {name:20} {median:9.4f} s {first / median:6.1f}x", flush=True)
    return medians
