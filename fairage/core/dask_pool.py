"""The workers of a Dask cluster. They need fairage installed, and no access to the data."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairage.core.errors import FairageError, PassingFault
from fairage.core.shipped import PACKAGE
from fairage.core.workers import Workers

WAIT_SECONDS = 30


def code_fingerprint() -> str:
    files = sorted(PACKAGE.glob("*/*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


@contextmanager
def dask_workers(scheduler: str) -> Iterator[Workers]:
    """The scheduler gives a lost worker's jobs to the others."""
    from distributed import Client  # slow to import, and most runs have no cluster

    try:
        client = Client(scheduler, timeout=WAIT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PassingFault(f"No Dask scheduler answers at {scheduler}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, WAIT_SECONDS)
        except TimeoutError as error:
            raise PassingFault(f"The Dask scheduler at {scheduler} has no worker.") from error
        own = code_fingerprint()
        for worker, code in client.run(code_fingerprint, on_error="return").items():
            if code != own and not isinstance(code, OSError):  # that one has just been lost
                raise FairageError(f"Install this very fairage on the Dask worker {worker}.")
        yield Workers(client.get_executor(pure=False), sum(client.nthreads().values()))
