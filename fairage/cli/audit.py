"""`fairage audit`: do image generators draw stereotypes?"""

import argparse
from typing import Any

from fairage.cli.options import given, new_command


def add_command(commands: Any) -> None:
    add = new_command(commands, "audit", "audit image generators for stereotypes", run, out="audit")
    add("source", metavar="COUNTS_OR_FOLDER", help="a table, or folders platform/year/keyword/")
    add("--keywords", metavar="TABLE", help="your own: keyword, attribute, stereotype")
    add("--base-rates", metavar="TABLE", help="real-world shares: keyword, attribute, base_rate")
    add("--labels", metavar="TABLE", help="corrected labels; default: labels.csv in the output")
    add("--judge", help="who labels the images: built-in (default) or deepface")
    add("--judge-error", metavar="SHARE", help="the share of labels that are wrong, such as 0.05")


def run(options: argparse.Namespace) -> None:
    from fairage.audit.findings import findings
    from fairage.audit.run import audit
    from fairage.audit.settings import AuditSettings
    from fairage.core.parsing import parsed
    from fairage.page.render import PAGE

    settings = parsed(given(options, *AuditSettings.__annotations__), AuditSettings, "Bad options")
    result = audit(options.source, out=options.out, settings=settings)
    print(*findings(result.summary), f"Report: {(options.out / PAGE).resolve()}", sep="\n")
