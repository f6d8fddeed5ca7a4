"""What the subcommands' options share."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairage.data.settings import IngestSettings

LIMIT_BROKEN = 3  # the exit status; 1 is bad input, and 2 a bad command line
SOURCE_KINDS = (
    "a folder, zip or tar archive, Parquet file of images, s3:// prefix, or label table; "
    "several are combined"
)
CROPS = (
    "how square images are aligned: auto (default), detect, utkface, fairface, "
    "fairface_wide or ffhq"
)


def new_command(
    commands: Any, name: str, summary: str, run: Callable[[argparse.Namespace], None], out: str = ""
) -> Callable[..., Any]:
    """Returns its `add_argument`. `out` is the default of a command that writes into a folder."""
    parser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    parser.set_defaults(run=run)
    if out:
        parser.add_argument(
            "--out", type=Path, default=out, metavar="DIR", help="default: %(default)s"
        )
    return parser.add_argument


def add_table_options(add: Callable[..., Any], example: str) -> None:
    for option, form, purpose in (
        ("--column", "ROLE=HEADER", f"a table's own header, such as {example}"),
        ("--rename", "COLUMN:OLD=NEW", "what a label means, such as gender:0=male"),
    ):
        add(option, action=Nested, default={}, metavar=form, help=f"{purpose}; may be repeated")


def add_source_options(add: Callable[..., Any]) -> None:
    add("sources", nargs="+", metavar="SOURCE", help=SOURCE_KINDS)
    add("--crop", help=CROPS)
    add_table_options(add, "file=Foto")


def reading_of(options: argparse.Namespace, *further: str) -> IngestSettings:
    """From `add_source_options`, and any further options of the same class."""
    from fairage.core.parsing import parsed
    from fairage.data.settings import IngestSettings

    values = given(options, "crop", "rename", *further) | {"columns": options.column}
    return parsed(values, IngestSettings, "Bad options")


def listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def given(options: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those that the user gave. The settings classes hold the defaults."""
    return {name: value for name in names if (value := getattr(options, name)) is not None}


class Nested(argparse.Action):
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
