"""`fairage profile`: who is missing from a dataset, and what is wrong with it."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

LIMIT_BROKEN = 3  # the exit status; 1 is bad input, and 2 a bad command line


def add_command(commands: Any) -> None:
    summary = "show who is missing from a face dataset, and what is wrong with it"
    parser = commands.add_parser("profile", help=summary, description=summary.capitalize() + ".")
    parser.set_defaults(run=run)
    add = parser.add_argument
    kinds = "a folder, zip or tar archive, Parquet file of images, s3:// prefix, or label table"
    add("sources", nargs="+", metavar="SOURCE", help=f"{kinds}; several are combined")
    add("--out", type=Path, default="profile", metavar="DIR", help="default: %(default)s")
    add("--size", type=int, default=64, help="the faces' side: 32, 64 (default), 128 or 256")
    crops = "auto (default), detect, utkface, fairface, fairface_wide or ffhq"
    add("--crop", default="auto", help=f"how square images are aligned: {crops}")
    people = "keep different photos of one person in one split; downloads dlib's model (22 MB)"
    add("--find-people", action="store_true", help=people)
    add("--no-faces", action="store_true", help="show no faces in the report, for sharing")
    for option, form, purpose in (
        ("--column", "ROLE=HEADER", "a label table's own header, such as file=Foto"),
        ("--rename", "COLUMN:OLD=NEW", "what a label means, such as gender:0=male"),
        ("--target", "ATTRIBUTE:GROUP=SHARE", "a wanted share, such as race:black=0.13"),
        (
            "--limit",
            "MEASURE:GROUPING=VALUE",
            f"exit with {LIMIT_BROKEN} beyond it, such as distance:race=0.2",
        ),
    ):
        add(option, action=_Nested, default={}, metavar=form, help=f"{purpose}; may be repeated")


class _Nested(argparse.Action):
    """Collects `a=b` or `a:b=c`, as the option's metavar has it, into a dictionary."""

    def __call__(self, parser: Any, options: Any, text: Any, option: str | None = None) -> None:
        pattern = r"(.+?):(.*)=(.*)" if ":" in str(self.metavar) else r"(.+?)=(.+)"
        if not (found := re.fullmatch(pattern, text)):
            parser.error(f"{option} takes {self.metavar}, not {text!r}")
            return
        *keys, value = found.groups()
        place = getattr(options, self.dest)
        for key in keys[:-1]:
            place = place.setdefault(key, {})
        place[keys[-1]] = value


def run(options: argparse.Namespace) -> None:
    from fairage import api
    from fairage.core.parsing import parsed
    from fairage.profile.findings import findings
    from fairage.profile.write import PAGE

    reading = {key: getattr(options, key) for key in ("size", "crop", "find_people", "rename")}
    settings = {
        "target": options.target,
        "limits": options.limit,
        "show_faces": not options.no_faces,
    }
    result = api.profile(
        *options.sources,
        out=options.out,
        reading=parsed(reading | {"columns": options.column}, api.IngestSettings, "Bad options"),
        settings=parsed(settings, api.ProfileSettings, "Bad options"),
    )
    for heading, sentences in findings(result).items():
        print(heading, *(f"  {sentence}" for sentence in sentences), sep="\n")
    print(f"Report: {(options.out / PAGE).resolve()}")
    if result.broken_limits:
        sys.exit(LIMIT_BROKEN)
