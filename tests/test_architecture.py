"""Imports point one way, and dvc.yaml lists exactly the code that each stage runs."""

import ast
import re
import sys
from pathlib import Path

import pytest
import yaml

from tests.tiny import ROOT

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
STORED_NOT_IMPORTED = ROOT / "tasks/served.py"


def imports(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


def reached_files(start):
    files = list(start)
    for file in files:
        candidates = {ROOT / f"{name.replace('.', '/')}.py" for name in imports(file)}
        files += [path for path in candidates if path.exists() and path not in files]
    return set(files)


def packages_used(*folders):
    files = reached_files(file for folder in folders for file in (ROOT / folder).rglob("*.py"))
    return {name.split(".")[0] for file in files for name in imports(file)}


def test_imports_point_from_flows_to_tasks_to_the_library():
    assert not packages_used("fairage") & {"tasks", "flows", "prefect", "dvc", "mlflow"}
    assert not packages_used("tasks") & {"flows", "prefect", "dvc"}


def test_models_and_training_need_only_what_a_bare_gpu_host_has():
    used = packages_used("fairage/models", "fairage/training", "fairage/pretrain", "fairage/train")
    with_timm = {"timm", "huggingface_hub", "tqdm"}
    allowed = {"fairage", "torch", "numpy", "pandas", "pyarrow", "PIL", "safetensors", *with_timm}
    only_when_asked_for = {"deepface"}  # as a teacher; it is imported inside a function
    assert used - set(sys.stdlib_module_names) <= allowed | only_when_asked_for


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_exactly_the_code_that_it_imports(name):
    stage = STAGES[name].get("do", STAGES[name])
    module = re.search(r"-m (\S+)", stage["cmd"])[1]
    declared = set()
    for dependency in map(Path, stage["deps"]):
        if dependency.parts[0] in ("fairage", "tasks"):
            path = ROOT / dependency
            declared |= set(path.glob("[!_]*.py")) if path.is_dir() else {path}
    code = {path for path in declared if path.suffix == ".py"} - {STORED_NOT_IMPORTED}
    assert code == reached_files([ROOT / f"{module.replace('.', '/')}.py"])
