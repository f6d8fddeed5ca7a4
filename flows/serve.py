"""`fairage serve`: the Prefect and MLflow UIs on loopback, and the deployments of prefect.yaml."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import httpx
import yaml

from fairage.core.errors import FairageError
from fairage.core.orphans import kill_family
from fairage.core.parsing import parsed
from tasks.stage import run

if TYPE_CHECKING:
    from prefect.deployments.runner import RunnerDeployment

HOST = "127.0.0.1"
OWN_FILES = Path(".prefect")
START_SECONDS = 180


def main(prefect_port: str, mlflow_port: str, cron: str) -> None:
    """A server that the environment names is used in place of a new one."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    OWN_FILES.mkdir(exist_ok=True)
    starts_prefect = not os.environ.get("PREFECT_API_URL")
    prefect_ui = f"http://{HOST}:{prefect_port}"
    if starts_prefect:
        os.environ.setdefault("PREFECT_HOME", str(OWN_FILES.resolve()))
        os.environ["PREFECT_API_URL"] = f"{prefect_ui}/api"
        # Its default would let any page in the user's browser start runs here.
        os.environ["PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS"] = prefect_ui
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"

    import prefect  # reads the environment as it is imported

    from flows.pages import MLFLOW_UI, MODEL_PAGES
    from flows.turns import end_abandoned_runs
    from tasks.tracking import store_address

    deployments, store = list(_deployments(cron)), store_address()
    with ExitStack() as servers:
        waiting = {}
        if starts_prefect:
            words = ["prefect", "server", "start"]
            waiting[f"{prefect_ui}/api/health"] = servers.enter_context(
                _server(words, prefect_port)
            )
            print(f"Prefect: {prefect_ui}")
        if not store.startswith("http"):
            words = ["mlflow", "server", "--workers=1"]
            os.environ["MLFLOW_BACKEND_STORE_URI"] = store  # an argument would show its password
            ui = os.environ[MLFLOW_UI] = f"http://{HOST}:{mlflow_port}"
            waiting[f"{ui}/health"] = servers.enter_context(_server(words, mlflow_port))
            print(f"MLflow: {ui}/#/experiments?{MODEL_PAGES}")
        for address, server in waiting.items():
            _wait_for(address, server)
        end_abandoned_runs()
        print("Serving. Stop with Ctrl-C.", flush=True)
        prefect.serve(*deployments, limit=1, print_starting_message=False)


def _deployments(cron: str) -> Iterator[RunnerDeployment]:
    """`cron` takes the place of any schedule that the file has."""
    from prefect.deployments.runner import RunnerDeployment
    from prefect.schedules import Schedule

    for entry in yaml.safe_load(Path("prefect.yaml").read_bytes())["deployments"]:
        given = entry.get("schedules") or []
        given = [{"cron": cron}] if cron and given else given
        times = parsed(given, list[Schedule], "A schedule cannot be read")
        yield RunnerDeployment.from_entrypoint(
            entry["entrypoint"], entry["name"], schedules=times, parameters=entry.get("parameters")
        )


@contextmanager
def _server(words: list[str], port: str) -> Iterator[subprocess.Popen[bytes]]:
    try:
        socket.create_server((HOST, int(port))).close()
    except (OSError, OverflowError) as error:
        raise FairageError(
            f"Port {port} is not free. Choose another with --{words[0]}-port."
        ) from error
    # A session of its own, so that Ctrl-C stops the runs while the server still hears of it.
    command = [sys.executable, "-m", "flows.tethered", *words, f"--host={HOST}", f"--port={port}"]
    with (
        (OWN_FILES / f"{words[0]}.log").open("wb") as log,
        subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True) as server,
    ):
        try:
            yield server
        finally:
            if server.poll() is None:  # or its number may be another process's by now
                kill_family(server.pid)


def _wait_for(address: str, server: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            httpx.get(address, trust_env=False).raise_for_status()
        except httpx.HTTPError:
            time.sleep(0.3)
        else:
            return
    raise FairageError(f"Nothing answers at {address}. The logs are in {OWN_FILES}.")


if __name__ == "__main__":
    run(main)
