"""Objects in S3. Credentials and the endpoint are boto3's: its variables and its files."""

import io
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from fairage.core.errors import FairageError, PassingFault

ATTEMPTS = 5
DOWNLOADS_AT_ONCE = 16
FETCHED_AHEAD_BYTES = 4_000_000  # a larger object is fetched when it is asked for, to disk
_FETCHED_TOGETHER = 64
# Any other fault stops the run: going on would shrink the dataset by chance.
_FAULTS_OF_ONE_OBJECT = {"403", "404", "AccessDenied", "NoSuchKey", "InvalidObjectState"}

StoredObject = tuple[str, int, Callable[[], IO[bytes]]]  # name, size in bytes, opener


class Bucket:
    def __init__(self, name: str) -> None:
        import boto3  # slow to import, and most sources are local
        from botocore.config import Config

        self.name = name
        retries = {"mode": "standard", "total_max_attempts": ATTEMPTS}
        config = Config(retries=retries, max_pool_connections=DOWNLOADS_AT_ONCE)
        with self._explained():
            self.client = boto3.Session().client("s3", config=config)

    def objects(self, prefix: str) -> Iterator[StoredObject]:
        """Those under `prefix`, taken as a folder."""
        prefix = prefix.rstrip("/") + "/" if prefix else ""
        pages = self.client.get_paginator("list_objects_v2")
        with self._explained(), ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
            for page in pages.paginate(Bucket=self.name, Prefix=prefix):
                listed = [item for item in page.get("Contents", []) if item["Key"][-1] != "/"]
                for start in range(0, len(listed), _FETCHED_TOGETHER):
                    items = listed[start : start + _FETCHED_TOGETHER]
                    openers = [self._opener(item, pool) for item in items]
                    for item, opener in zip(items, openers, strict=True):
                        yield item["Key"].removeprefix(prefix), item["Size"], opener

    def download(self, key: str, file: IO[bytes]) -> None:
        with self._explained():
            self.client.download_fileobj(self.name, key, file)

    def _opener(self, item: dict[str, Any], pool: ThreadPoolExecutor) -> Callable[[], IO[bytes]]:
        if item["Size"] > FETCHED_AHEAD_BYTES:
            return partial(self._fetched, item["Key"], tempfile.TemporaryFile)
        return pool.submit(self._fetched, item["Key"], io.BytesIO).result

    def _fetched(self, key: str, new_file: Callable[[], IO[bytes]]) -> IO[bytes]:
        file = new_file()
        try:
            self.download(key, file)
        except FairageError as error:
            code = getattr(error.__cause__, "response", None) or {}
            if code.get("Error", {}).get("Code") in _FAULTS_OF_ONE_OBJECT:
                raise PermissionError(0, str(error.__cause__)) from error
            raise
        file.seek(0)
        return file

    @contextmanager
    def _explained(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError
        from s3transfer.exceptions import RetriesExceededError

        try:
            yield
        except (BotoCoreError, ClientError, RetriesExceededError) as error:
            status = (getattr(error, "response", None) or {}).get("ResponseMetadata", {})
            lost = isinstance(error, ConnectionError | HTTPClientError | RetriesExceededError)
            kind = PassingFault if lost or status.get("HTTPStatusCode", 0) >= 500 else FairageError
            raise kind(f"s3://{self.name} cannot be read: {error}") from error
