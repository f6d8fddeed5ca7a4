"""The stereotype audits of params.yaml as a flow. Run it with `python -m flows.audit`."""

from prefect import flow

from flows.changes import MoreSettings, changes
from flows.repro import VERSION, repro


@flow(name="fairage-audit", version=VERSION)
def audit(settings: MoreSettings = None) -> None:
    """Run each audit, and show its summary."""
    repro(changes(settings, {}), "audit")


if __name__ == "__main__":
    audit()
