"""Lay a workspace out, or bring one up to the installed fairage."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from fairage.core.errors import FairageError
from fairage.core.shipped import PACKAGE
from fairage.core.storage import atomic, file_sha256, write_json
from fairage.workspace.template import (
    LINK,
    OFFERED,
    RECORD,
    hashes_of,
    recorded_hashes,
    template_files,
)


class Workspace(NamedTuple):
    folder: Path
    to_merge: list[Path]  # the new versions of files that the user has edited


def init(folder: str | Path) -> Workspace:
    """No file that the user has edited or added is changed."""
    folder = Path(folder).expanduser()
    link = folder / LINK
    if link.exists() and not link.is_symlink():
        raise FairageError(f"{link} is in the way. A checkout of fairage needs no init.")
    if not shutil.which("git"):
        raise FairageError("DVC needs git, which is not installed.")
    before, files = recorded_hashes(folder), template_files()
    now, written, to_merge = hashes_of(files), [], []
    for name, content in files.items():
        path = folder / name
        if path.exists() and file_sha256(path) not in (before.get(name), now[name]):
            if before.get(name) == now[name]:
                continue
            path = path.with_name(path.name + OFFERED)
            to_merge.append(path)
        else:
            written.append(name)
        with atomic(path) as scratch:
            scratch.write_bytes(content)
    for name in before.keys() - now:
        if (folder / name).exists() and file_sha256(folder / name) == before[name]:
            (folder / name).unlink()
    link.unlink(missing_ok=True)
    link.symlink_to(PACKAGE, target_is_directory=True)
    write_json(folder / RECORD, {"files": now})
    if not before and not (folder / ".git").exists():
        _first_commit(folder, [*written, RECORD])
    return Workspace(folder, to_merge)


def _first_commit(folder: Path, names: list[str]) -> None:
    """`dvc exp` needs one, and MLflow's runs point to it."""
    own = ("user.name=fairage", "user.email=", "commit.gpgsign=false")
    commit = [*(word for setting in own for word in ("-c", setting)), "commit", "--no-verify"]
    for words in (["init"], ["add", "--force", *names], [*commit, "-m", "Start a workspace"]):
        done = subprocess.run(["git", *words], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise FairageError(f"git failed in {folder}: {done.stderr.strip()}")
