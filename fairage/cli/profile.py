"""`fairage profile`: who is missing from a dataset, and what is wrong with it."""

import argparse
import sys
from typing import Any

from fairage.cli.options import (
    LIMIT_BROKEN,
    Nested,
    add_source_options,
    new_command,
    reading_of,
)


def add_command(commands: Any) -> None:
    summary = "show who is missing from a face dataset, and what is wrong with it"
    add = new_command(commands, "profile", summary, run, out="profile")
    add_source_options(add)
    add("--size", type=int, default=64, help="the faces' side: 32, 64 (default), 128 or 256")
    people = "keep different photos of one person in one split; downloads dlib's model (22 MB)"
    add("--find-people", action="store_true", help=people)
    add("--no-faces", action="store_true", help="show no faces in the report, for sharing")
    target = "a wanted share, such as race:black=0.13; may be repeated"
    add("--target", action=Nested, default={}, metavar="ATTRIBUTE:GROUP=SHARE", help=target)
    limit = f"exit with {LIMIT_BROKEN} beyond it, such as distance:race=0.2; may be repeated"
    add("--limit", action=Nested, default={}, metavar="MEASURE:GROUPING=VALUE", help=limit)


def run(options: argparse.Namespace) -> None:
    from fairage.core.parsing import parsed
    from fairage.page.render import PAGE
    from fairage.profile.findings import findings
    from fairage.profile.run import profile
    from fairage.profile.settings import ProfileSettings

    settings = {
        "target": options.target,
        "limits": options.limit,
        "show_faces": not options.no_faces,
    }
    result = profile(
        *options.sources,
        out=options.out,
        reading=reading_of(options, "size", "find_people"),
        settings=parsed(settings, ProfileSettings, "Bad options"),
    )
    for heading, sentences in findings(result).items():
        print(heading, *(f"  {sentence}" for sentence in sentences), sep="\n")
    print(f"Report: {(options.out / PAGE).resolve()}")
    if result.broken_limits:
        sys.exit(LIMIT_BROKEN)
