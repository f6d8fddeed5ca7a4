"""What every stage does: read its settings from params.yaml, and report errors plainly."""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from fairage.core.errors import FairageError

Parsed = TypeVar("Parsed")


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


def setting(key: str, kind: type[Parsed]) -> Parsed:
    try:
        return TypeAdapter(kind).validate_python(raw_setting(key))
    except ValidationError as error:
        problems = [
            ".".join([key, *map(str, problem["loc"])])
            + ": "
            + problem["msg"].replace("Unexpected keyword argument", "Unknown key")
            for problem in error.errors()
        ]
        raise FairageError("Bad settings in params.yaml:\n  " + "\n  ".join(problems)) from None


def in_preset(key: str) -> str:
    return f"presets.{raw_setting('preset')}.{key}"


def run(main: Callable[..., None]) -> None:
    """Call a stage's `main` with the arguments that dvc.yaml gives it."""
    try:
        main(*sys.argv[1:])
    except FairageError as error:
        sys.exit(f"error: {error}")
