"""Time ingestion beside a plain Pillow loop: python -m benchmarks.ingest UTKFace.tar.gz.

Each job runs in a process of its own, timed after its imports. It needs 9 GB of scratch disk.
"""

import argparse
import io
import os
import resource
import shutil
import statistics
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.timing import new_process
from fairage.core.labels import RACES
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.data.store import write_store

REPEATS = 3  # at the usual size; the large input is timed once
# Far enough that the moved pictures are no copies of each other.
SHIFTS = [(x, y) for x in (-12, 0, 12) for y in (-12, 0, 12) if x or y] + [(24, 0)]


def pillow_loop(source: Path, _: Path) -> None:
    def resized(file: Path | io.BytesIO) -> None:
        np.asarray(Image.open(file).convert("RGB").resize((64, 64)))

    if source.is_dir():
        for file in source.rglob("*.jpg"):
            resized(file)
        return
    with tarfile.open(source) as archive:
        for entry in archive:
            if content := archive.extractfile(entry):
                resized(io.BytesIO(content.read()))


def to_manifest(source: Path, work: Path) -> None:
    ingest([source], IngestSettings(), work)


def to_store(source: Path, work: Path) -> None:
    write_store(work / "store.parquet", ingest([source], IngestSettings(), work, None, RACES))


Job = Callable[[Path, Path], None]


def _timed(job: Job, source: Path, work: Path) -> tuple[float, float]:
    start = time.perf_counter()
    job(source, work)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


def report(
    title: str,
    source: Path,
    work: Path,
    jobs: list[Job],
    cached: Path | None = None,
    repeats: int = REPEATS,
) -> None:
    """The jobs take turns, so that a busy moment does not fall on one alone."""
    runs: dict[Job, list[tuple[float, float]]] = {job: [] for job in jobs}
    for job in jobs * repeats:
        shutil.rmtree(work, ignore_errors=True)
        if cached:
            shutil.copytree(cached, work)
        os.sync()  # or the job would wait for the disk to take the files made for it
        with new_process() as process:
            runs[job].append(process.submit(_timed, job, source, work).result())
    for job, results in runs.items():
        seconds, gigabytes = map(statistics.median, zip(*results, strict=True))
        print(f"{title:24} {job.__name__:12} {seconds:6.2f} s {gigabytes:5.2f} GB", flush=True)


def add_moved(files: list[Path], folder: Path, shift: tuple[int, int]) -> None:
    folder.mkdir()
    for file in files:
        Image.fromarray(np.roll(np.asarray(Image.open(file)), shift, (1, 0))).save(
            folder / file.name
        )


def main(archive: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        faces, work, cached = (Path(scratch, name) for name in ("faces", "work", "cached"))
        shutil.unpack_archive(archive, faces, filter="data")
        files = sorted(faces.rglob("*.jpg"))
        report("archive", archive, work, [pillow_loop, to_manifest, to_store])
        report("folder", faces, work, [pillow_loop, to_manifest, to_store])
        to_manifest(faces, cached)
        add_moved(files[::100], faces / "new", SHIFTS[0])
        report("folder, 1 % added", faces, work, [to_manifest], cached)
        shutil.rmtree(faces / "new")
        for number, shift in enumerate(SHIFTS):
            add_moved(files, faces / str(number), shift)
        report("folder, ten times", faces, work, [to_manifest, to_store], repeats=1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    main(parser.parse_args().archive)
