"""`fairage probe`: faces for a model to age, and the table for `fairage evaluate`."""

import argparse
from typing import Any

from fairage.cli.options import (
    add_source_options,
    given,
    listed,
    new_command,
    reading_of,
)


def add_command(commands: Any) -> None:
    summary = "write a balanced set of faces for a model to age, and the table of pairs"
    add = new_command(commands, "probe", summary, run, out="probe")
    add_source_options(add)
    add("--people-per-group", metavar="N", help="per race and gender; default: 40")
    add("--ages", type=listed, metavar="AGE,...", help="the target ages; default: 5,25,45,65,80")
    add("--model", metavar="NAME", help="what the table calls the model")


def run(options: argparse.Namespace) -> None:
    from fairage.core.parsing import parsed
    from fairage.outside.probe import PAIRS, probe
    from fairage.outside.settings import ProbeSettings

    settings = parsed(given(options, *ProbeSettings.__annotations__), ProbeSettings, "Bad options")
    result = probe(
        *options.sources,
        out=options.out,
        reading=reading_of(options),
        settings=settings,
    )
    print(result.groups.to_string(index=False))
    if short := (result.groups["people"] < settings.people_per_group).sum():
        print(f"{short} groups have fewer than {settings.people_per_group} people.")
    if result.model_labelled:
        print("The source lacks labels, so these are model-labelled. Check them in the table.")
    print(f"Have your model write the {len(result.pairs):,} files that the column `aged` names,")
    print(f"then run: fairage evaluate {options.out / PAIRS}")
