"""Stage: say what the results are, record them in MLflow, and register each arm's model.

It reads only result files. So an arm that came from DVC's cache is recorded like a fresh one, and
a tracking server that is down holds up nothing else.
"""

import pandas as pd
import yaml
from mlflow import MlflowClient

from fairage.core.errors import FairageError
from fairage.core.parquet import read_table
from fairage.core.storage import write_json
from fairage.fairness.limits import broken_limits
from fairage.fairness.table import headline, rows_where
from fairage.fairness.wording import findings, first_judge
from tasks import paths
from tasks.champion import hold_trials
from tasks.provenance import run_tags, settings_in_use, training_curves
from tasks.registry import register
from tasks.reporting import HEADLINE_METRICS, markdown_text, registry_settings, report_settings
from tasks.stage import raw_setting, run
from tasks.tracking import group_metrics, log_metrics, mlflow_run, tracking

PARTS_WITH_CURVES = ("encoder", "generator", "teacher", "selector", "judge")
FIRST = "_"  # MLflow sorts by key, and the compare view is to begin with the headlines


def main() -> None:
    table = read_table(paths.FAIRNESS)
    sentences = findings(first_judge(table))
    print("", *sentences, f"Report: {paths.REPORT.resolve()}", "", sep="\n", flush=True)
    paths.RECORDED.unlink(missing_ok=True)
    with tracking() as client:
        _record(client, table, sentences)
    if broken := broken_limits(table, report_settings().limits):
        raise FairageError("\n  ".join(["Limits broken:", *broken]))


def _record(client: MlflowClient, table: pd.DataFrame, sentences: list[str]) -> None:
    judge, settings = table["judge"].iloc[0], settings_in_use()
    as_yaml = yaml.safe_dump(settings, sort_keys=False)
    preset, arms = settings["preset"], settings.pop("arms")
    settings |= settings.pop("presets")[preset]
    for study in ("study", "balance_study"):
        settings.pop(study, None)
    tags, name = run_tags(judge), registry_settings().name or _default_name()
    children, versions = {}, {}
    with mlflow_run(client, preset, tags, settings) as parent:
        curves = {f"{part}/": training_curves(paths.frozen(part)) for part in PARTS_WITH_CURVES}
        log_metrics(client, parent, group_metrics(rows_where(table, kind="judge"), judge), curves)
        client.log_artifacts(parent, str(paths.REPORTS))
        client.log_text(parent, as_yaml, "params.yaml")
        for arm, own in arms.items():
            child_tags = {**tags, "mlflow.parentRunId": parent}
            with mlflow_run(client, arm, child_tags, {**settings, "arm": own}) as children[arm]:
                _record_arm(client, children[arm], arm, table)
                versions[arm] = register(client, name, arm, children[arm])
        trials = list(hold_trials(client, name, versions, table))
        client.set_tag(
            parent, "mlflow.note.content", "\n\n".join(map(markdown_text, sentences + trials))
        )
    print(*trials, sep="\n")
    experiment = client.get_run(parent).info.experiment_id
    recorded = {"experiment": experiment, "run": parent, "arms": children, "trials": trials}
    write_json(paths.RECORDED, recorded)


def _record_arm(client: MlflowClient, run_id: str, arm: str, table: pd.DataFrame) -> None:
    figures = group_metrics(rows_where(table, arm=arm), table["judge"].iloc[0])
    overall = headline(table)[arm]
    figures |= {FIRST + key: overall[key] for key in HEADLINE_METRICS if key in overall}
    log_metrics(client, run_id, figures, {"": training_curves(paths.age_encoder(arm))})
    client.log_artifact(run_id, str(paths.strips(arm)))


def _default_name() -> str:
    preset = str(raw_setting("preset"))
    return "fairage-" + "".join(mark if mark.isalnum() else "-" for mark in preset)


if __name__ == "__main__":
    run(main)
