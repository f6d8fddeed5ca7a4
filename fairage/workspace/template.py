"""The files that a workspace starts from, and whether a workspace still matches them."""

import hashlib
import json
import sys
from importlib.machinery import PathFinder
from pathlib import Path

from fairage.core.errors import FairageError
from fairage.core.shipped import PACKAGE
from fairage.core.storage import check_version

LINK = "fairage"  # to the package, so that dvc.yaml can name its files as in the checkout
RECORD = ".fairage.json"
OFFERED = ".new"  # ends the new version of a file that the user has edited
PIPELINE = ("dvc.yaml", "tasks/*.py", "flows/*.py")
_SETTINGS = (
    *("params.yaml", "prefect.yaml", "prefect.toml"),
    *(".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"),
)
_DOT = "dot-"  # in the wheel, or DVC would take the template for a repository of its own


def template_files() -> dict[str, bytes]:
    """By their path in a workspace. An editable install has them in its checkout."""
    packed = PACKAGE / "template"
    root, dot = (packed, _DOT) if (packed / "dvc.yaml").exists() else (PACKAGE.parent, ".")
    sources = {"README.md": packed / "README.md"}
    sources |= {n: root / (dot + n[1:] if n[0] == "." else n) for n in _SETTINGS}
    sources |= {f.relative_to(root).as_posix(): f for p in PIPELINE for f in sorted(root.glob(p))}
    files = {name: source.read_bytes() for name, source in sources.items()}
    files[".gitignore"] += f"\n/{LINK}\n".encode()
    return files


def hashes_of(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def recorded_hashes(workspace: Path) -> dict[str, str]:
    """Of the template that it was last laid out from. A checkout has none."""
    if not (workspace / RECORD).exists():
        return {}
    record = json.loads((workspace / RECORD).read_bytes())
    check_version(workspace / RECORD, record.get("format_version"))
    return record["files"]


def require_current(workspace: Path) -> None:
    if not (recorded := recorded_hashes(workspace)):
        return
    elsewhere = [path for path in sys.path if not Path(path, RECORD).exists()]
    installed = PathFinder.find_spec("fairage", elsewhere)
    origin = Path(installed.origin if installed and installed.origin else "")
    if origin.resolve().parent != (workspace / LINK).resolve():
        raise FairageError(
            "This workspace is not linked to this environment's fairage. Run `fairage init .`"
        )
    if recorded != hashes_of(template_files()):
        raise FairageError("This workspace is from another fairage. Run `fairage init .`")
    for offered in (file for pattern in PIPELINE for file in workspace.glob(pattern + OFFERED)):
        raise FairageError(f"Merge {offered} into your edited {offered.stem}, then delete it.")
