"""Stage: one of the stereotype audits that params.yaml lists."""

from dataclasses import dataclass
from pathlib import Path

from fairage.audit.findings import findings
from fairage.audit.run import audit
from fairage.audit.settings import AuditSettings
from fairage.page.render import PAGE
from tasks import paths
from tasks.stage import run, setting


@dataclass(frozen=True, kw_only=True)
class AuditSection(AuditSettings):
    source: Path


def main(name: str) -> None:
    section = setting(f"audits.{name}", AuditSection)
    result = audit(section.source, out=paths.audit(name), settings=section)
    print(*findings(result.summary), f"Report: {(paths.audit(name) / PAGE).resolve()}", sep="\n")


if __name__ == "__main__":
    run(main)
