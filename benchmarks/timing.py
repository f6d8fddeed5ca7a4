"""Time jobs side by side."""

import multiprocessing
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

Job = Callable[[], object]


def command(*words: str | Path, folder: Path | None = None) -> Job:
    return lambda: subprocess.run(words, cwd=folder, check=True, capture_output=True)


def new_process() -> ProcessPoolExecutor:
    """For a peer too: in this process it would gain from fairage's settings of the allocator."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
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
    show(title, medians)
    return medians


def show(title: str, times: Mapping[str, float]) -> None:
    first = next(iter(times.values()))
    for name, took in times.items():
        print(f"{title:22} {name:20} {took:9.4f} s {first / took:6.1f}x", flush=True)
