"""One flow run at a time in a workspace, and none left as running after it was killed."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock, Timeout
from prefect import State, get_client, get_run_logger
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

LOCKS = Path(".dvc/tmp/flows")  # the system frees a lock when its process ends, however it ends


@contextmanager
def alive() -> Iterator[None]:
    LOCKS.mkdir(parents=True, exist_ok=True)
    mark = LOCKS / f"{flow_run.id}.run"
    with FileLock(mark.with_suffix(".lock")):
        mark.touch()
        yield
        mark.unlink(missing_ok=True)  # after an error it stays, and the next run looks into it
    mark.with_suffix(".lock").unlink(missing_ok=True)


@contextmanager
def own_turn() -> Iterator[None]:
    with alive():
        turn = FileLock(LOCKS / "turn.lock")
        try:
            turn.acquire(blocking=False)
        except Timeout:
            get_run_logger().info("Waiting for another run in this workspace to end.")
            turn.acquire()
        try:
            end_abandoned_runs()
            yield
        finally:
            turn.release()


def end_abandoned_runs() -> None:
    for mark in LOCKS.glob("*.run"):
        with suppress(Timeout):
            with FileLock(mark.with_suffix(".lock"), blocking=False), suppress(ObjectNotFound):
                _crash(UUID(mark.stem))
            mark.unlink(missing_ok=True)
            mark.with_suffix(".lock").unlink(missing_ok=True)


def _crash(run_id: UUID) -> None:
    ended: State[None] = Crashed(message="Its process ended without a word.")
    with get_client(sync_client=True) as client:
        run = client.read_flow_run(run_id)
        own = FlowRunFilter.model_validate({"id": {"any_": [run_id]}})
        for task_run in client.read_task_runs(flow_run_filter=own):
            if task_run.state and not task_run.state.is_final():
                client.set_task_run_state(task_run.id, ended, force=True)
        if run.state and not run.state.is_final():
            client.set_flow_run_state(run_id, ended, force=True)
