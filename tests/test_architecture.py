"""Imports point one way, and dvc.yaml lists the code that each stage runs."""

import ast
import re
import subprocess
import sys
from collections import Counter

import pytest
import yaml

from tests.tiny import ROOT

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
NOT_IMPORTED = ("fairage/shipped/", "fairage/template", "tasks/served.py")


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


def files_used(*folders):
    return reached_files(file for folder in folders for file in (ROOT / folder).rglob("*.py"))


def packages_used(*folders):
    return {name.split(".")[0] for file in files_used(*folders) for name in imports(file)}


def test_imports_point_from_flows_to_tasks_to_the_library():
    assert not packages_used("fairage") & {"tasks", "flows", "prefect", "dvc", "mlflow"}
    assert not packages_used("tasks") & {"flows", "prefect", "dvc"}


def test_models_and_training_need_only_what_a_bare_gpu_host_has():
    folders = "fairage/models", "fairage/training", "fairage/pretrain", "fairage/train"
    for file in files_used(*folders):
        ast.parse(file.read_bytes(), file, feature_version=(3, 12))
    used = packages_used(*folders)
    with_timm = {"huggingface_hub", "tqdm"}
    allowed = {"fairage", "torch", "numpy", "pandas", "pyarrow", "PIL", "safetensors", *with_timm}
    only_when_asked_for = {"deepface"}  # as a teacher; it is imported inside a function
    assert used - set(sys.stdlib_module_names) <= allowed | only_when_asked_for


@pytest.mark.parametrize(
    ("stages", "slow"),
    [
        ("pretrain_autoencoder pretrain_mapping pretrain_classifier study_runs study", "pandas"),
        ("pretrain_autoencoder pretrain_mapping pretrain_classifier fairness report", "torch"),
    ],
)
def test_stages_that_only_copy_or_report_start_without_slow_imports(stages, slow):
    modules = ", ".join(f"tasks.{stage}" for stage in stages.split())
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert slow not in loaded


def test_the_architecture_page_names_every_subpackage_and_no_other():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`(\w+)/`", page.partition("## The library")[2].partition("\n## ")[0]))
    folders = {entry.name for entry in (ROOT / "fairage").iterdir() if entry.is_dir()}
    assert named == folders - {"__pycache__"}


def code_deps(module):
    """A subpackage stands for its files if three or more are used: DVC is slow with long lists."""
    files = reached_files([ROOT / f"{module.replace('.', '/')}.py"])
    used = Counter(file.parent for file in files if file.parent != ROOT / "tasks")
    whole = {folder for folder, count in used.items() if count >= 3}
    if ROOT / "fairage/page/render.py" in files:  # then their templates count too
        whole |= {folder for folder in used if any(folder.glob("*.jinja"))}
    deps = (file.parent if file.parent in whole else file for file in files)
    return {dep.relative_to(ROOT).as_posix() for dep in deps}


@pytest.mark.parametrize("name", STAGES)
def test_a_stage_depends_on_the_code_that_it_imports_and_no_other(name):
    stage = STAGES[name].get("do", STAGES[name])
    own = {dep for dep in stage["deps"] if dep.startswith(("fairage/", "tasks/"))}
    code = {dep for dep in own if not dep.startswith(NOT_IMPORTED)}
    assert code == code_deps(re.search(r"-m (\S+)", stage["cmd"])[1])
