"""Move the alias `champion`, to a version that is within the limits and beats the holder."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities.model_registry import ModelVersion

from fairage.core.errors import FairageError
from fairage.core.storage import file_sha256
from fairage.data.faces import Faces
from fairage.evaluate.trial import Decision, Trial, trial_faces
from fairage.fairness.limits import broken_limits
from fairage.fairness.table import rows_where
from fairage.lifespan.aging import LifespanSettings
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model
from tasks import paths
from tasks.registry import registered_sam
from tasks.reporting import registry_settings, report_settings
from tasks.stage import in_preset, setting
from tasks.tracking import mlflow_run

ALIAS = "champion"
FROZEN_BY = "validation_set"  # a tag of the model: the run that holds the set, and its hashes
FACES, SCORER = "faces.parquet", "scorer.safetensors"


def hold_trials(
    client: MlflowClient, name: str, versions: Mapping[str, ModelVersion], results: pd.DataFrame
) -> Iterator[str]:
    """Each arm's version challenges in turn. Yields a sentence on each."""
    real = Faces.load(paths.store("real"))
    trial = _frozen_trial(client, name, real)
    release_limits = replace(report_settings().limits, models=())
    scored: dict[str, pd.DataFrame] = {}

    def pairs_of(number: str) -> pd.DataFrame:
        if number not in scored:
            sam = registered_sam(client, client.get_model_version(name, number))
            scored[number] = trial.pairs(sam)
        return scored[number]

    for arm, challenger in versions.items():
        number, holder = str(challenger.version), _holder(client, name)
        if number == holder:
            yield f"{arm} is {name} version {number}, and is still the {ALIAS}."
            continue
        if broken := broken_limits(rows_where(results, arm=arm), release_limits):
            decision = Decision(False, broken[0].removeprefix(f"{arm}: ").rstrip("."))
        elif barred := trial.bars(real):
            decision = Decision(False, f"{barred}; set a new registry.name")
        else:
            defending = pairs_of(holder) if holder else None
            decision = trial.decide(pairs_of(number), defending, registry_settings().limits)
        if decision.wins and _holder(client, name) != holder:
            decision = Decision(False, "another run moved the alias during the trial")
        if decision.wins:
            client.set_registered_model_alias(name, ALIAS, number)
        outcome = f"{'becomes' if decision.wins else 'is not'} the {ALIAS}: {decision.reason}"
        client.set_model_version_tag(name, number, "trial", outcome)
        yield f"{arm} is {name} version {number}, and {outcome}."


def _holder(client: MlflowClient, name: str) -> str | None:
    number = client.get_registered_model(name).aliases.get(ALIAS)
    return None if number is None else str(number)


def _frozen_trial(client: MlflowClient, name: str, real: Faces) -> Trial:
    """The first run under a name fixes the faces, and its selector as the scorer."""
    if FROZEN_BY not in client.get_registered_model(name).tags:
        _freeze(client, name, real)
    run_id, *hashes = client.get_registered_model(name).tags[FROZEN_BY].split()
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(client.download_artifacts(run_id, f, scratch)) for f in (FACES, SCORER)]
        if list(map(file_sha256, files)) != hashes:
            raise FairageError(f"The frozen validation set of {name} has been changed.")
        return Trial(Faces.load(files[0]), load_model(files[1], Classifier))


def _freeze(client: MlflowClient, name: str, real: Faces) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        mlflow_run(client, f"validation set of {name}", {}, {}, "fairage-validation") as run_id,
    ):
        faces, scorer = Path(scratch, FACES), Path(scratch, SCORER)
        trial_faces(real, setting(in_preset("lifespan"), LifespanSettings)).save(faces)
        shutil.copyfile(paths.frozen("selector"), scorer)
        client.log_artifacts(run_id, scratch)
        hashes = " ".join(map(file_sha256, (faces, scorer)))
    client.set_registered_model_tag(name, FROZEN_BY, f"{run_id} {hashes}")
