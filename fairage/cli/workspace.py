"""`fairage init`, `doctor` and `serve`: a workspace, its machine and its servers."""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

from fairage.cli.options import new_command
from fairage.core.errors import FairageError


def add_command(commands: Any) -> None:
    add = new_command(commands, "init", "make or refresh a workspace for the pipeline", run_init)
    add("folder", type=Path, metavar="DIR")
    new_command(commands, "doctor", "say which devices, models and servers are usable", run_doctor)
    summary = "start the Prefect and MLflow UIs, and run this workspace's flows on a schedule"
    add = new_command(commands, "serve", summary, run_serve)
    add("--cron", metavar="'0 3 * * *'", help="of the pipeline, in UTC; default: prefect.yaml's")
    add("--prefect-port", type=int, default=4200, metavar="N", help="default: %(default)s")
    add("--mlflow-port", type=int, default=5000, metavar="N", help="default: %(default)s")


def run_init(options: argparse.Namespace) -> None:
    from fairage.workspace.init import init

    workspace = init(options.folder)
    for file in workspace.to_merge:
        print(f"Kept your {file.stem}. The new version is {file}: merge it, then delete it.")
    print(f"Workspace: {workspace.folder.resolve()}. Run `dvc repro` in it.")


def run_doctor(_: argparse.Namespace) -> None:
    from fairage.workspace.doctor import doctor

    findings = doctor()
    width = max(len(finding.name) for finding in findings)
    for kind, name, usable, detail in findings:
        print(f"{kind:9}  {name:{width}}  {'yes' if usable else 'no':3}  {detail}")


def run_serve(options: argparse.Namespace) -> None:
    if not Path("flows/serve.py").is_file():
        raise FairageError("There is no workspace here. Make one with `fairage init DIR`.")
    ports = map(str, (options.prefect_port, options.mlflow_port))
    os.execv(sys.executable, [sys.executable, "-m", "flows.serve", *ports, options.cron or ""])
