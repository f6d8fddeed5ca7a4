"""Decide how each image of a source is cropped, and spread the work over the cores."""

from collections import defaultdict, deque
from collections.abc import Sequence
from concurrent.futures import Future

from fairage.core.workers import Workers, cpu_pool, worker_count
from fairage.data.cache import FaceCache
from fairage.data.crop_files import (
    FULL_SAMPLE,
    LEAST_SAMPLE,
    ImageFile,
    Reading,
    Result,
    crop_files,
    shared_crop,
)
from fairage.data.crops import AUTO, DETECTED, OWN_CROP, CropName, is_square
from fairage.data.decode import header_of
from fairage.data.names import is_utkface_crop

BATCH_FILES, BATCH_BYTES = 256, 32_000_000


class Cropper:
    """Serves one source. Its square images of one size, if they share a known crop, are all cut
    by that crop's fixed box: a detector would lose some, and not evenly across groups.
    """

    def __init__(self, cache: FaceCache, crop: CropName, cluster: Workers | None = None) -> None:
        self.cache, self.crop = cache, crop
        self.crop_of_size: dict[tuple[int, int], str] = {}
        self.waiting: dict[tuple[int, int], list[tuple[str, ImageFile]]] = defaultdict(list)
        self.waiting_files = self.waiting_bytes = 0
        self.taken: set[str] = set()
        self.pool = cpu_pool()  # threads would spend their time waiting for the GIL
        self.workers = cluster or Workers(self.pool, worker_count())
        self.running: deque[Future[list[Result]]] = deque()

    def __enter__(self) -> Cropper:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                # The last batch stays here, so a small source never starts a process.
                self.cache.add(crop_files(self._jobs(), self.cache.size, self.cache.frame))
                self._collect(leave=0)
        finally:
            self.pool.shutdown(kill_workers=bool(self.running))

    def add(self, name: str, sha256: str, content: bytes) -> None:
        if sha256 in self.taken:
            return
        self.taken.add(sha256)
        if known := self.cache.readings.get(sha256):
            if known.shared:
                self.crop_of_size.setdefault((known.width, known.height), known.crop)
            return
        try:
            header = header_of(content)
        except ValueError as error:
            self.cache.add([(sha256, Reading(str(error)), b"")])
            return
        self.waiting[header.size].append((name, ImageFile(sha256, content, header)))
        self.waiting_files += 1
        self.waiting_bytes += len(content)
        heavy = self.waiting_bytes >= BATCH_BYTES and self.waiting_files >= LEAST_SAMPLE
        if heavy or self.waiting_files >= BATCH_FILES:
            self.running.append(
                self.workers.pool.submit(
                    crop_files, self._jobs(), self.cache.size, self.cache.frame
                )
            )
            self._collect(leave=2 * self.workers.size)

    def _collect(self, leave: int) -> None:
        while len(self.running) > leave:
            self.cache.add(self.running.popleft().result())

    def _jobs(self) -> list[tuple[ImageFile, str]]:
        jobs = []
        for size, named_files in self.waiting.items():
            names, files = zip(*named_files, strict=True)
            crop = self._crop_of(size, names, files)
            jobs += [(file, crop) for file in files]
        self.waiting.clear()
        self.waiting_files = self.waiting_bytes = 0
        return jobs

    def _crop_of(
        self, size: tuple[int, int], names: Sequence[str], files: Sequence[ImageFile]
    ) -> str:
        if not is_square(*size):
            return DETECTED
        if self.crop != AUTO:
            return self.crop
        if size not in self.crop_of_size:
            if 2 * sum(map(is_utkface_crop, names)) > len(names):
                self.crop_of_size[size] = OWN_CROP
            elif len(files) >= LEAST_SAMPLE:
                self.crop_of_size[size] = shared_crop(files[:FULL_SAMPLE])
        return self.crop_of_size.get(size, AUTO)
