"""`fairage profile`: who is missing from a dataset, and what is wrong with it."""

import argparse
import sys
from typing import Any

from fairage.cli.options import (
    CROPS,
    LIMIT_BROKEN,
    SOURCE_KINDS,
    Nested,
    add_table_options,
    new_command,
)


def add_command(commands: Any) -> None:
    summary = "show who is missing from a face dataset, and what is wrong with it"
    add = new_command(commands, "profile", summary, run, out="profile")
    add("sources", nargs="+", metavar="SOURCE", help=SOURCE_KINDS)
    add("--size", type=int, default=64, help="the faces' side: 32, 64 (default), 128 or 256")
    add("--crop", default="auto", help=CROPS)
    people = "keep different photos of one person in one split; downloads dlib's model (22 MB)"
    add("--find-people", action="store_true", help=people)
    add("--no-faces", action="store_true", help="show no faces in the report, for sharing")
    add_table_options(add, "file=Foto")
    for option, form, purpose in (
        ("--target", "ATTRIBUTE:GROUP=SHARE", "a wanted share, such as race:black=0.13"),
        (
            "--limit",
            "MEASURE:GROUPING=VALUE",
            f"exit with {LIMIT_BROKEN} beyond it, such as distance:race=0.2",
        ),
    ):
        add(option, action=Nested, default={}, metavar=form, help=f"{purpose}; may be repeated")


def run(options: argparse.Namespace) -> None:
    from fairage.core.parsing import parsed
    from fairage.data.settings import IngestSettings
    from fairage.profile.findings import findings
    from fairage.profile.run import profile
    from fairage.profile.settings import ProfileSettings
    from fairage.profile.write import PAGE

    reading = {key: getattr(options, key) for key in ("size", "crop", "find_people", "rename")}
    settings = {
        "target": options.target,
        "limits": options.limit,
        "show_faces": not options.no_faces,
    }
    result = profile(
        *options.sources,
        out=options.out,
        reading=parsed(reading | {"columns": options.column}, IngestSettings, "Bad options"),
        settings=parsed(settings, ProfileSettings, "Bad options"),
    )
    for heading, sentences in findings(result).items():
        print(heading, *(f"  {sentence}" for sentence in sentences), sep="\n")
    print(f"Report: {(options.out / PAGE).resolve()}")
    if result.broken_limits:
        sys.exit(LIMIT_BROKEN)
