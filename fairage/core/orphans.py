"""A process whose starter was killed must not go on, beside the rerun, writing the same files."""

import os
import threading
import time
from contextlib import suppress

import psutil

LOOK_EVERY_SECONDS = 0.25


def kill_family(pid: int) -> None:
    """All that the process has started, and then itself."""
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in (*parent.children(recursive=True), parent):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def die_with(*pids: int) -> None:
    """End this process and all that it started, as soon as any of these has ended."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            owners = [psutil.Process(pid) for pid in pids]
            while all(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in owners):
                time.sleep(LOOK_EVERY_SECONDS)
        kill_family(os.getpid())

    threading.Thread(target=watch, daemon=True).start()
