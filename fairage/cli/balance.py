"""`fairage balance`: a copy of a dataset, with synthetic faces for the groups that it lacks."""

import argparse
from typing import Any

from fairage.cli.options import (
    Nested,
    add_source_options,
    given,
    listed,
    new_command,
    reading_of,
)


def add_command(commands: Any) -> None:
    summary = "write a face dataset with synthetic faces added to its small groups"
    add = new_command(commands, "balance", summary, run, out="balanced")
    add_source_options(add)
    attributes = "race,gender (default), age_band, or cluster (default with no labels)"
    add("--by", type=listed, metavar="ATTRIBUTES", help=attributes)
    target = "a wanted share, such as race:black=0.13; may be repeated. Default: uniform"
    add("--target", action=Nested, default={}, metavar="ATTRIBUTE:GROUP=SHARE", help=target)
    add("--clusters", type=int, metavar="N", help="default: up to 12")
    training = "train the generator on these faces; default: the shipped one"
    add("--train", action="store_true", help=training)
    add("--steps", type=int, metavar="N", help="of that training; default: 7000")
    add("--models", metavar="DIR", help="draw with the models that an earlier --train wrote")
    add("--seed", type=int, help="default: 0")


def run(options: argparse.Namespace) -> None:
    from fairage.balance.run import balance
    from fairage.balance.settings import BalanceSettings
    from fairage.core.parsing import parsed

    settings = given(options, "by", "target", "clusters", "train", "steps", "models", "seed")
    result = balance(
        *options.sources,
        out=options.out,
        reading=reading_of(options),
        settings=parsed(settings, BalanceSettings, "Bad options"),
    )
    print(*result.findings(), f"Dataset: {options.out.resolve()}", sep="\n")
