"""The files of a folder, archive, table or S3 prefix. Nothing is unpacked under its own name."""

import errno
import io
import lzma
import os
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from compression.zstd import ZstdError
from functools import partial
from pathlib import Path
from typing import IO, cast

from fairage.core.errors import FairageError
from fairage.data.files import (
    ARCHIVE_SUFFIXES,
    CACHE_FOLDER,
    MAX_FILE_BYTES,
    TABLE_SUFFIXES,
    TOO_LARGE,
    SourceFile,
    suffix_of,
)
from fairage.data.parquet_images import parquet_files
from fairage.data.s3 import Bucket

MAX_FILES = 5_000_000
# Photographs hardly compress. An archive may unpack to the larger of these two.
MAX_UNPACK_RATIO, ALWAYS_ALLOWED_BYTES = 100, 1_000_000_000
_UNREADABLE = (OSError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, ZstdError)
_READ_BUFFER_BYTES = 1 << 20


def source_files(source: str) -> Iterator[SourceFile]:
    if source.startswith("s3://"):
        yield from _s3_files(source)
        return
    path = Path(source).expanduser()
    if not path.exists():
        raise FairageError(f"The data source {source} does not exist.")
    if path.is_dir():
        yield from _folder_files(path)
    else:
        yield from _single_file(source, path)


def _single_file(source: str, path: Path) -> Iterator[SourceFile]:
    if suffix_of(path.name) in TABLE_SUFFIXES:
        yield from _opened(path.name, path.stat().st_size, partial(io.FileIO, path))
        return
    try:
        yield from (_zip_files if zipfile.is_zipfile(path) else _tar_files)(path)
    except (*_UNREADABLE, EOFError, tarfile.TarError) as error:
        raise FairageError(
            f"{source} is not a whole zip or tar archive, nor a folder or a table: {error}"
        ) from error


def _opened(name: str, size_bytes: int, opener: Callable[[], IO[bytes]]) -> Iterator[SourceFile]:
    """The file, or the images in it. One that cannot be read comes with the reason."""
    name = name.encode(errors="backslashreplace").decode()  # Parquet holds only UTF-8
    parts = name.replace("\\", "/").split("/")
    try:
        if ".." in parts or not parts[0] or parts[0].endswith(":"):
            yield SourceFile(name, problem="its path points outside the source")
        elif parts[-1].startswith("._"):
            yield SourceFile(name, problem="not an image: macOS's notes on another file")
        elif name.lower().endswith(ARCHIVE_SUFFIXES):
            yield SourceFile(name, problem="an archive: give it as a source of its own")
        elif name.lower().endswith(".parquet"):
            # Parquet is read by seeking, which a compressed archive does very slowly.
            with opener() as file, tempfile.TemporaryFile() as seekable:
                shutil.copyfileobj(file, seekable)
                yield from parquet_files(name, seekable)
        elif size_bytes > MAX_FILE_BYTES:
            yield SourceFile(name, problem=TOO_LARGE)
        else:
            with opener() as file:
                yield SourceFile(name, file.read())
    # RuntimeError is how zipfile reports an encrypted entry.
    except (*_UNREADABLE, RuntimeError) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:  # no fault of this file
            raise
        yield SourceFile(
            name, problem=f"it cannot be read: {getattr(error, 'strerror', None) or error}"
        )


def _folder_files(folder: Path, prefix: str = "") -> Iterator[SourceFile]:
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise FairageError(f"The folder {folder} cannot be read: {error.strerror}.") from error
    for entry in entries:
        name = prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            if Path(entry, CACHE_FOLDER).exists():  # its tables would be taken for labels
                yield SourceFile(name, problem="a folder that fairage writes to")
            else:
                yield from _folder_files(Path(entry), f"{name}/")
        elif entry.is_dir():  # DVC does not look through such a link, so it would miss changes
            yield SourceFile(name, problem="a link to a folder: give it as a source of its own")
        elif entry.is_file():
            yield from _opened(name, entry.stat().st_size, partial(io.FileIO, entry))
        else:
            yield SourceFile(name, problem="a broken link, or not a plain file")


def _check_unpacked(path: Path, archive_bytes: int, files: int, unpacked_bytes: int) -> None:
    limit = max(MAX_UNPACK_RATIO * archive_bytes, ALWAYS_ALLOWED_BYTES)
    if files > MAX_FILES:
        raise FairageError(f"{path} holds more than the limit of {MAX_FILES:,} files.")
    if unpacked_bytes > limit:
        raise FairageError(
            f"{path} unpacks to more than {limit:,} bytes. The limit is {MAX_UNPACK_RATIO} times "
            "an archive's own size, or 1 GB if that is more."
        )


def _zip_files(path: Path) -> Iterator[SourceFile]:
    with zipfile.ZipFile(path) as archive:
        entries = [entry for entry in archive.infolist() if not entry.is_dir()]
        _check_unpacked(path, path.stat().st_size, len(entries), sum(e.file_size for e in entries))
        for entry in entries:
            name = entry.filename.replace("\\", "/")
            yield from _opened(name, entry.file_size, partial(archive.open, entry))


def _tar_files(path: Path) -> Iterator[SourceFile]:
    archive_bytes, unpacked_bytes = path.stat().st_size, 0
    with path.open("rb", _READ_BUFFER_BYTES) as file, tarfile.open(fileobj=file) as archive:
        for count, entry in enumerate(archive, start=1):
            unpacked_bytes += entry.size
            _check_unpacked(path, archive_bytes, count, unpacked_bytes)
            if entry.isfile():
                opener = cast(Callable[[], IO[bytes]], partial(archive.extractfile, entry))
                yield from _opened(entry.name, entry.size, opener)
            elif not entry.isdir():
                yield SourceFile(entry.name, problem="a link or device, not a plain file")
        # tarfile takes a header that is cut short for the archive's end.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it is cut short")


def _s3_files(source: str) -> Iterator[SourceFile]:
    name, _, key = source.removeprefix("s3://").partition("/")
    bucket = Bucket(name)
    if suffix_of(key) in (*ARCHIVE_SUFFIXES, *TABLE_SUFFIXES):
        with tempfile.TemporaryDirectory() as folder:
            local = Path(folder, Path(key).name)
            with local.open("wb") as file:
                bucket.download(key, file)
            yield from _single_file(source, local)
        return
    for stored in bucket.objects(key):
        yield from _opened(*stored)
