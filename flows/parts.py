"""Parts of the pipeline as flows. Each also runs whatever it needs that is out of date."""

from typing import Any

from prefect import flow

from flows.changes import (
    RACE_WEIGHT,
    STEPS,
    FacesPerCell,
    MoreSettings,
    Preset,
    RaceWeight,
    Source,
    Steps,
    changes,
)
from flows.pages import metrics_of
from flows.repro import VERSION, repro


@flow(name="fairage-profile", version=VERSION)
def profile(preset: Preset = None, source: Source = None, settings: MoreSettings = None) -> None:
    """Read the data, and show who is missing from it."""
    repro(changes(settings, {"preset": preset, "source": source}), "profile")


@flow(name="fairage-balance", version=VERSION)
def balance(
    preset: Preset = None,
    source: Source = None,
    faces_per_cell: FacesPerCell = None,
    settings: MoreSettings = None,
) -> None:
    """Add synthetic faces to the thin groups, and run the preset's balancing study."""
    named = {"preset": preset, "source": source, "balance.faces_per_cell": faces_per_cell}
    repro(changes(settings, named), "balance", "balance_study")


@flow(name="fairage-train", version=VERSION)
def train(
    preset: Preset = None,
    source: Source = None,
    steps: Steps = None,
    race_weight: RaceWeight = None,
    settings: MoreSettings = None,
) -> None:
    """Train each arm, and show faces that it has aged."""
    named = {"preset": preset, "source": source, STEPS: steps, RACE_WEIGHT: race_weight}
    repro(changes(settings, named), "lifespan")


@flow(name="fairage-evaluate", version=VERSION)
def evaluate(
    preset: Preset = None, source: Source = None, settings: MoreSettings = None
) -> dict[str, Any]:
    """Judge each arm, write the report, and record both in MLflow."""
    return metrics_of(repro(changes(settings, {"preset": preset, "source": source}), "record"))
