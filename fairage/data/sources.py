"""The files of a folder, zip or tar archive. Nothing is ever unpacked to disk."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from fairage.core.errors import FairageError


class SourceFile(NamedTuple):
    name: str
    size_bytes: int
    read: Callable[[], bytes]  # valid until the next file is asked for


def source_files(source: Path) -> Iterator[SourceFile]:
    if not source.exists():
        raise FairageError(f"The data source {source} does not exist.")
    if source.is_dir():
        yield from _folder_files(source)
        return
    try:
        yield from _zip_files(source) if zipfile.is_zipfile(source) else _tar_files(source)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise FairageError(f"{source} is not a whole zip or tar archive: {error}") from error


def _folder_files(folder: Path) -> Iterator[SourceFile]:
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            name = path.relative_to(folder).as_posix()
            yield SourceFile(name, path.stat().st_size, path.read_bytes)


def _zip_files(path: Path) -> Iterator[SourceFile]:
    with zipfile.ZipFile(path) as archive:
        for entry in archive.infolist():
            if not entry.is_dir():
                yield SourceFile(entry.filename, entry.file_size, partial(archive.read, entry))


def _tar_files(path: Path) -> Iterator[SourceFile]:
    with tarfile.open(path) as archive:
        for entry in archive:
            if entry.isfile():
                content = cast(IO[bytes], archive.extractfile(entry))
                yield SourceFile(entry.name, entry.size, content.read)
