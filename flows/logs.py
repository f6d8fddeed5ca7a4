"""A stage's output, as its task's log and progress bars."""

import re
import time
from collections.abc import Iterable, Iterator
from uuid import UUID

from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact

PROGRESS_EVERY_SECONDS = 15
_PROGRESS_BAR = re.compile(r"(?:(\d+)%\|.*)?\[\d[\d:]*[<,].*\]$")
_DVC_ADVICE = re.compile(r"To track the changes|git add|To enable auto|dvc config|Use `dvc push`")


class Progress:
    """It appears in the run's page when it is first given a value."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.artifact: UUID | None = None

    def show(self, percent: float) -> None:
        if self.artifact:
            update_progress_artifact(self.artifact, percent, self.title)
        else:
            self.artifact = create_progress_artifact(percent, description=self.title)  # type: ignore[assignment]


class StageLog:
    def __init__(self, name: str) -> None:
        self.progress, self.due = Progress(name), time.monotonic() + PROGRESS_EVERY_SECONDS

    def forwarded(self, output: Iterable[str]) -> Iterator[str]:
        """Yields the lines that are no progress bars."""
        for line in map(str.strip, output):
            bar = _PROGRESS_BAR.search(line)
            if not line or _DVC_ADVICE.match(line) or (bar and time.monotonic() < self.due):
                continue
            get_run_logger().info("%s", line)
            if not bar:
                yield line
                continue
            self.due = time.monotonic() + PROGRESS_EVERY_SECONDS
            if bar[1]:
                self.progress.show(float(bar[1]))

    def finish(self) -> None:
        if self.progress.artifact:
            self.progress.show(100)
