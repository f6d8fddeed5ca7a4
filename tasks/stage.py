"""What every stage does: read its settings from params.yaml, and report errors plainly."""

import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from fairage.core.errors import FairageError, PassingFault
from fairage.core.exits import skip_last_collection
from fairage.core.orphans import die_with
from fairage.core.parsing import parsed
from fairage.workspace.template import require_current

TOP_LEVEL = {"preset", "source", "more_sources", "backbone", "arms", "audits", "cluster", "presets"}
TRY_AGAIN = 75  # the exit status after a passing fault: sysexits' EX_TEMPFAIL
FLOW_PROCESS, FLOW_RUN = "FAIRAGE_FLOW_PID", "FAIRAGE_FLOW_RUN"  # set by a flow that runs the stage


@functools.cache
def params() -> dict[str, Any]:
    content: dict[str, Any] = yaml.safe_load(Path("params.yaml").read_bytes())
    return content


def raw_setting(key: str) -> Any:
    """The value at a dotted key."""
    value: Any = params()
    for part in key.split("."):
        if not isinstance(value, dict) or part not in value:
            raise FairageError(f"params.yaml has no {key}.")
        value = value[part]
    return value


def setting[Parsed](key: str, kind: type[Parsed]) -> Parsed:
    return parsed(raw_setting(key), kind, "Bad settings in params.yaml", key)


def in_preset(key: str) -> str:
    return f"presets.{raw_setting('preset')}.{key}"


def raw_section(name: str) -> Any:
    """A section that a preset may leave out."""
    return raw_setting(f"presets.{raw_setting('preset')}").get(name)


def optional_section[Parsed](name: str, kind: type[Parsed]) -> Parsed | None:
    return None if raw_section(name) is None else setting(in_preset(name), kind)


def sources() -> list[str]:
    more = setting("more_sources", dict[str, str]) if "more_sources" in params() else {}
    return [setting("source", str), *more.values()]


def run(main: Callable[..., None]) -> None:
    """Call a stage's `main` with the arguments that dvc.yaml gives it."""
    skip_last_collection()
    if "DVC_STAGE" in os.environ:
        die_with(os.getppid(), *map(int, os.environ.pop(FLOW_PROCESS, "").split()))
    try:
        require_current(Path())
        main(*sys.argv[1:])
    except (PassingFault, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, FileNotFoundError | PermissionError) else TRY_AGAIN)
    except FairageError as error:
        sys.exit(f"error: {error}")
