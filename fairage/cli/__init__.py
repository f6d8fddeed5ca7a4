"""The `fairage` command. A module per subcommand, which imports its work only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from fairage.cli import age, audit, balance, evaluate, probe, profile, workspace
from fairage.core.errors import FairageError
from fairage.core.exits import skip_last_collection


def main(arguments: Sequence[str] | None = None) -> None:
    skip_last_collection()
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # read when the hub client is imported
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack a letter of a file name
        sys.stdout.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="fairage", description="Measure how face-aging models change perceived race."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (age, profile, balance, probe, evaluate, audit, workspace):
        command.add_command(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (FairageError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
