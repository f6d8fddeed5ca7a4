"""Real servers on loopback, for as long as a test needs them."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from fairage.core.orphans import kill_family

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def until(condition, seconds=240, pause=0.2):
    """Its first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return value


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def family(process):
    return [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]


def running(process, *words):
    """Those of its descendants whose command holds all these words."""
    found = []
    for child in family(process)[1:]:
        with suppress(psutil.NoSuchProcess):
            found += [child] * all(word in child.cmdline() for word in words)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def listening_hosts(process):
    sockets = [each for member in family(process) for each in member.net_connections()]
    return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


@contextmanager
def started(command, log, **options):
    with (
        log.open("ab") as out,
        subprocess.Popen(command, stdout=out, stderr=out, **options) as process,
    ):
        try:
            yield process
        finally:
            if process.poll() is None:
                kill_family(process.pid)


@contextmanager
def seaweedfs(folder, port):
    """An S3 server that takes the keys dummy and dummy."""
    keys = [{"accessKey": "dummy", "secretKey": "dummy"}]
    identity = {"name": "tests", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
    command = [
        *("weed", "server", f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}"),
        *("-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=100"),
        *("-s3", f"-s3.port={port}", "-s3.port.iceberg=0", f"-s3.config={folder / 'keys.json'}"),
        *(f"-{part}.port={free_port()}" for part in ("master", "volume", "filer")),
        *(f"-{part}.port.grpc={free_port()}" for part in ("master", "volume", "filer", "s3")),
    ]
    with started(command, folder / "log", cwd=folder) as server:
        until(lambda: listens(port), 60)
        yield server
