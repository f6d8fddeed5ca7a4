"""Copies of the checkout in which the real pipeline runs, tiny."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from dataclasses import asdict

import yaml

from tests import tiny

CHECKOUT = ("fairage", "tasks", "flows", "dvc.yaml", ".dvcignore", ".gitignore", "prefect.toml")


def run(workspace, *command):
    outside = ("MLFLOW_TRACKING", "PREFECT_", "GIT_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(outside)}
    env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]])
    env["PREFECT_HOME"] = str(workspace.parent / "prefect")
    env["DVC_SITE_CACHE_DIR"] = str(workspace.parent / "dvc")
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def stages_run(output):
    return set(re.findall(r"Running stage '(.+?)'", output))


def tiny_params(name):
    """params.yaml set to this preset, and the preset, with the stages that all share made tiny."""
    params = json.loads(json.dumps(yaml.safe_load((tiny.ROOT / "params.yaml").read_text())))
    params |= {"preset": name, "source": "faces"}
    preset = params["presets"][name]
    preset["ingest"] |= {"split": asdict(tiny.SPLIT), "find_people": False}
    preset["balance"]["faces_per_cell"] = min(preset["balance"]["faces_per_cell"], 2)
    preset["train"] |= {"schedule": asdict(tiny.SCHEDULE), "validation_faces": 4}
    preset["lifespan"] = {"ages": [5, 80], "people_per_group": 3}
    preset["evaluate"] = {"deepface": False, "identity_people_per_group": 0}
    return params, preset


def write_params(workspace, params):
    plain = json.loads(json.dumps(params))
    (workspace / "params.yaml").write_text(yaml.safe_dump(plain, sort_keys=False))


def new_workspace(parent, params):
    folder = parent / "workspace"
    (folder / ".dvc").mkdir(parents=True)
    (folder / "faces").mkdir()
    for name in (*CHECKOUT, ".dvc/config", ".dvc/.gitignore"):
        copy = shutil.copytree if (tiny.ROOT / name).is_dir() else shutil.copy
        copy(tiny.ROOT / name, folder / name)
    write_params(folder, params)
    run(folder, "git", "init")
    run(folder, "git", "add", "dvc.yaml", "params.yaml")
    run(folder, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Start")
    return folder
