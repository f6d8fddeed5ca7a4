"""The stereotype audits of params.yaml as a flow. Run it with `python -m flows.audit`."""

from importlib.metadata import version

import pandas as pd
from prefect import flow
from prefect.artifacts import create_table_artifact

from fairage.core.errors import FairageError
from flows.stages import run_stage, stage_graph
from tasks import paths


@flow(name="fairage-audit", version=version("fairage"))
def audit() -> None:
    """Run each audit that is out of date, and publish every audit's summary."""
    names = [stage.removeprefix("audit@") for stage in stage_graph() if stage.startswith("audit@")]
    if not names:
        raise FairageError("params.yaml lists no audits.")
    for name in names:
        run_stage(f"audit@{name}")
        summary = pd.read_csv(paths.audit(name) / "summary.csv", keep_default_na=False)
        key = f"audit-{name.replace('_', '-').lower()}"
        create_table_artifact(summary.to_dict("records"), key=key)


if __name__ == "__main__":
    audit()
