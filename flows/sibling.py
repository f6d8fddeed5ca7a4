"""A workspace for a run with settings of its own. It shares the user's cache, code and data."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from dvc.repo import Repo

from fairage.core.storage import atomic, write_json, write_text
from flows.changes import changed
from tasks import paths

RUNS = Path("flow_runs")
_COPIED = ("dvc.yaml", ".dvcignore")
_NOT_SHARED = {
    *(*_COPIED, "dvc.lock", "params.yaml", ".git", ".dvc", "audits"),
    *map(str, (RUNS, paths.ARTIFACTS, paths.REPORTS, paths.CHECKPOINTS)),
}


def workspace_for(wanted: Mapping[str, Any]) -> Path:
    """This one, if the changes change nothing. Equal changes get the same sibling again."""
    params = yaml.safe_load(Path("params.yaml").read_bytes())
    own = changed(params, wanted)
    if own == params:
        return Path()
    name = hashlib.sha256(json.dumps(wanted, sort_keys=True).encode()).hexdigest()[:10]
    folder = RUNS / name
    write_json(folder / "changes.json", {"changes": wanted})
    write_text(folder / "params.yaml", yaml.safe_dump(_reachable(own), sort_keys=False))
    # Links keep each relative path as it is, and DVC's run cache knows a stage by its paths.
    for entry in Path().iterdir():
        if entry.name not in _NOT_SHARED and not (folder / entry).is_symlink():
            (folder / entry).unlink(missing_ok=True)
            (folder / entry).symlink_to(Path("../..", entry), entry.is_dir())
    for file in _COPIED:
        shutil.copyfile(file, folder / file)
    with Repo() as repo:
        cache = Path(repo.cache.local_cache_dir).resolve()
    config = "[core]\nno_scm = true\nanalytics = false\ncheck_update = false\n"
    write_text(folder / ".dvc/config", f'{config}[cache]\ndir = """{cache}"""\n')
    if not (folder / "dvc.lock").exists():
        _start_from_these_results(folder)
    return folder


def _start_from_these_results(folder: Path) -> None:
    """The run cache would restore neither the split nor a study, as their outputs persist."""
    for file in filter(Path.exists, (paths.MANIFEST, Path("dvc.lock"))):
        with atomic(folder / file) as scratch:
            shutil.copyfile(file, scratch)
    with Repo(str(folder)) as repo:
        repo.checkout(force=True, allow_missing=True)


def _reachable(value: Any) -> Any:
    """A path that leads out of the workspace must climb two more folders."""
    if isinstance(value, dict):
        return {key: _reachable(item) for key, item in value.items()}
    return (
        f"../../{value}" if isinstance(value, str) and Path(value).parts[:1] == ("..",) else value
    )
