"""The whole pipeline as a flow. Run it with `python -m flows.pipeline`."""

from typing import Any

from prefect import flow

from flows.changes import (
    RACE_WEIGHT,
    STEPS,
    MoreSettings,
    Preset,
    RaceWeight,
    Source,
    Steps,
    changes,
)
from flows.pages import metrics_of
from flows.repro import VERSION, repro


@flow(name="fairage-pipeline", version=VERSION)
def pipeline(
    preset: Preset = None,
    source: Source = None,
    steps: Steps = None,
    race_weight: RaceWeight = None,
    settings: MoreSettings = None,
) -> dict[str, Any]:
    """Run every stage that is out of date, and return each arm's headline metrics."""
    named = {"preset": preset, "source": source, STEPS: steps, RACE_WEIGHT: race_weight}
    return metrics_of(repro(changes(settings, named)))


if __name__ == "__main__":
    pipeline()
