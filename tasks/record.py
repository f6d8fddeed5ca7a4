"""Stage: record the results in MLflow, a parent run with a child per arm, and say what they are.

It reads only result files, so an arm that came from DVC's cache is recorded like a fresh one.
"""

from fairage.core.errors import FairageError
from fairage.core.storage import read_table
from fairage.fairness.limits import broken_limits
from fairage.fairness.table import rows_where
from fairage.fairness.wording import findings, first_judge
from tasks import paths
from tasks.provenance import run_tags, settings_in_use, training_curves
from tasks.reporting import report_settings
from tasks.stage import run
from tasks.tracking import connect, group_metrics, log_metrics, mlflow_run

PARTS_WITH_CURVES = ("encoder", "generator", "teacher", "selector", "judge")


def main() -> None:
    table = read_table(paths.FAIRNESS)
    judge = table["judge"].iloc[0]
    settings = settings_in_use()
    preset, arms = settings["preset"], settings.pop("arms")
    settings |= settings.pop("presets")[preset]
    settings.pop("study", None)
    tags = run_tags(judge)
    client = connect()
    with mlflow_run(client, preset, tags, settings) as parent:
        curves = {f"{part}/": training_curves(paths.frozen(part)) for part in PARTS_WITH_CURVES}
        log_metrics(client, parent, group_metrics(rows_where(table, kind="judge"), judge), curves)
        client.log_artifacts(parent, str(paths.REPORTS))
        for name, arm in arms.items():
            child_tags = {**tags, "mlflow.parentRunId": parent}
            with mlflow_run(client, name, child_tags, {**settings, "arm": arm}) as child:
                figures = group_metrics(rows_where(table, arm=name), judge)
                log_metrics(client, child, figures, {"": training_curves(paths.age_encoder(name))})
                client.log_artifact(child, str(paths.strips(name)))
    print("", *findings(first_judge(table)), f"Report: {paths.REPORT.resolve()}", "", sep="\n")
    report = report_settings()
    if broken := broken_limits(table, report.limits):
        raise FairageError("\n  ".join(["Limits broken:", *broken]))


if __name__ == "__main__":
    run(main)
