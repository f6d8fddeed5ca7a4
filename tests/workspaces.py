"""Copies of the checkout in which the real pipeline runs, tiny."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from dataclasses import asdict

import yaml

from tests import tiny

CHECKOUT = ("fairage", "tasks", "flows", "dvc.yaml", ".dvcignore", ".gitignore", "prefect.toml")


def environment(workspace, **more):
    """With the programs of the venv beside the workspace, if there is one."""
    outside = ("MLFLOW_TRACKING", "PREFECT_", "GIT_", "PYTHONDONTWRITEBYTECODE")
    env = {key: value for key, value in os.environ.items() if not key.startswith(outside)}
    programs = [str(workspace.parent / "venv/bin"), sysconfig.get_path("scripts")]
    env["PATH"] = os.pathsep.join([*programs, env["PATH"]])
    env["PREFECT_HOME"] = str(workspace.parent / "prefect")
    env["DVC_SITE_CACHE_DIR"] = str(workspace.parent / "dvc")
    return env | more


def run(workspace, *command, **variables):
    env = environment(workspace, **variables)
    done = subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout + done.stderr


def forked(workspace, target, alone=False):
    return run(workspace, "python", "-P", tiny.ROOT / "tests/forked.py", target, *["alone"] * alone)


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
    commit(folder, "dvc.yaml", "params.yaml")
    return folder


def commit(workspace, *files):
    run(workspace, "git", "add", *files)
    run(workspace, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Save")


def write_faces(workspace, step, first=0):
    for name, face in list(tiny.demo_faces().items())[first::step]:
        face.save(workspace / "faces" / name)


@contextmanager
def edited(file, old, new):
    original = file.read_text(encoding="utf-8")
    assert old in original
    file.write_text(original.replace(old, new, 1), encoding="utf-8")
    try:
        yield
    finally:
        file.write_text(original, encoding="utf-8")


def install_wheel(parent):
    """Into a venv of its own, which borrows every other package from this one."""
    run(tiny.ROOT, "uv", "build", "--wheel", "--out-dir", parent)
    run(parent, "uv", "venv", "--python", sys.executable, "venv")
    wheel = next(parent.glob("*.whl"))
    run(parent, "uv", "pip", "install", "--python=venv", "--no-deps", "--link-mode=copy", wheel)
    packages = next(parent.glob("venv/lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return packages
