"""The flows' parameters, and params.yaml as they change it."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from fairage.core.errors import FairageError
from tasks.stage import TOP_LEVEL

_ELSE = "Empty: as in params.yaml."
Preset = Annotated[str | None, Field(description=f"Such as demo, finetune, cpu or gpu. {_ELSE}")]
Source = Annotated[str | None, Field(description=f"A folder, archive or s3:// prefix. {_ELSE}")]
Steps = Annotated[int | None, Field(gt=0, description=f"Of each arm's training. {_ELSE}")]
RaceWeight = Annotated[float | None, Field(ge=0, description=f"Of the arm fair. {_ELSE}")]
FacesPerCell = Annotated[int | None, Field(ge=0, description=f"To top each cell up to. {_ELSE}")]
MoreSettings = Annotated[
    dict[str, Any] | None,
    Field(
        description='Any other keys, such as {"lifespan.ages": [10, 70], "arms.fair.form": "label"}'
    ),
]

STEPS, RACE_WEIGHT = "train.schedule.steps", "arms.fair.race_weight"


def changes(settings: MoreSettings, named: Mapping[str, Any]) -> dict[str, Any]:
    return {**(settings or {}), **{key: value for key, value in named.items() if value is not None}}


def changed(params: dict[str, Any], wanted: Mapping[str, Any]) -> dict[str, Any]:
    """A copy. A dotted key that is not at the top level is the preset's."""
    params = _unshared(params)
    preset = wanted.get("preset", params["preset"])
    if preset not in list(params["presets"]):
        raise FairageError(f"There is no preset {preset!r}, only {', '.join(params['presets'])}.")
    for key, value in sorted(wanted.items()):  # a section before the keys within it
        if not re.fullmatch(r"\w+(\.[\w+-]+)*", key):
            raise FairageError(f"{key!r} is no dotted key, such as {STEPS}.")
        parts = key.split(".")
        *path, last = parts if parts[0] in TOP_LEVEL else ["presets", preset, *parts]
        place = params
        for part in path:
            place = place.setdefault(part, {})
            if not isinstance(place, dict):
                raise FairageError(f"{key} cannot be set, as {part} in params.yaml has no keys.")
        place[last] = _unshared(value)
    return params


def _unshared(value: Any) -> Any:
    """Unlike in a deep copy, sections that were one through a YAML anchor become two."""
    return {key: _unshared(own) for key, own in value.items()} if isinstance(value, dict) else value
