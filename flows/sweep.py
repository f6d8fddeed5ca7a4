"""A run for each value of one setting."""

from typing import Annotated, Any

import pandas as pd
from prefect import flow
from pydantic import Field

from fairage.core.errors import FairageError
from flows.changes import RACE_WEIGHT, MoreSettings, Preset, Source, changes
from flows.pages import headline_rows, table
from flows.parts import evaluate
from flows.repro import VERSION
from flows.turns import alive

MOST_VALUES = 100
Values = Annotated[
    tuple[bool | int | float | str, ...], Field(min_length=1, max_length=MOST_VALUES)
]


@flow(name="fairage-sweep", version=VERSION)
def sweep(
    key: Annotated[str, Field(description="A dotted key of params.yaml")] = RACE_WEIGHT,
    values: Values = (0, 0.1, 0.22, 0.5),
    preset: Preset = None,
    source: Source = None,
    settings: MoreSettings = None,
) -> list[dict[str, Any]]:
    """Evaluate with each value in turn. What the key does not reach is done once."""
    fixed = changes(settings, {"preset": preset, "source": source})
    rows: list[pd.DataFrame] = []
    failed: list[str] = []
    with alive():
        for number, value in enumerate(values, start=1):
            one = evaluate.with_options(flow_run_name=f"value-{number}")
            state = one(settings={**fixed, key: value}, return_state=True)
            if state.is_completed():
                rows.append(headline_rows(state.result()).assign(value=value))
            else:
                failed.append(str(value))
    results = pd.concat(rows) if rows else pd.DataFrame()
    table(results, "sweep", "By value and arm")
    if failed:
        raise FairageError(f"The runs with {key} at {', '.join(failed)} failed.")
    return results.to_dict("records")
