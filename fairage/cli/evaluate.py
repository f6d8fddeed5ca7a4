"""`fairage evaluate`: does an aging model change perceived race?"""

import argparse
import sys
from typing import Any

from fairage.cli.options import CROPS, LIMIT_BROKEN, add_table_options, given, listed, new_command


def add_command(commands: Any) -> None:
    summary = "measure how any aging model changes perceived race"
    add = new_command(commands, "evaluate", summary, run, out="evaluation")
    add("pairs", metavar="PAIRS", help="a table with the columns source, aged and target_age")
    judges = "built-in (default), deepface, or own, the table's verdicts"
    add("--judge", type=listed, action="extend", dest="judges", metavar="JUDGE,...", help=judges)
    identity = "Dlib, another recognition model of DeepFace's, or none; default: Dlib if downloaded"
    add("--identity", metavar="MODEL", help=identity)
    add("--real", metavar="SOURCE", help="a dataset of held-out real faces, for KID")
    add("--baseline", metavar="MODEL", help="what the others are compared with")
    add("--taught-by", action="append", metavar="[MODEL=]JUDGE", help="a judge that was a teacher")
    add("--crop", help=CROPS)
    add("--no-faces", action="store_true", help="show no faces in the report, for sharing")
    beyond = f"exit with {LIMIT_BROKEN} if"
    add("--max-drift", dest="drift", metavar="SHARE", help=f"{beyond} any race drifts more")
    too_far = f"{beyond} the age error is more"
    add("--max-age-error", dest="age_error", metavar="YEARS", help=too_far)
    gate = "apply the limits only to it"
    add("--gate", action="append", dest="models", metavar="MODEL", help=gate)
    add_table_options(add, "aged=Ausgabe")


def run(options: argparse.Namespace) -> None:
    from fairage.core.parsing import parsed
    from fairage.fairness.wording import findings
    from fairage.outside.evaluate import evaluate
    from fairage.outside.settings import PairsSettings
    from fairage.page.render import PAGE

    values = given(options, "judges", "identity", "real", "baseline", "taught_by", "crop", "rename")
    values |= {
        "show_faces": not options.no_faces,
        "limits": given(options, "drift", "age_error", "models"),
        "columns": options.column,
    }
    result = evaluate(
        options.pairs, out=options.out, settings=parsed(values, PairsSettings, "Bad options")
    )
    for judge, table in result.results.groups.groupby("judge", sort=False):
        mark = "" if table["independent"].all() else ", which is not independent"
        print(f"By the {judge} judge{mark}:", *findings(table), sep="\n  ")
    if len(result.rejected):
        print(f"Files with no face or unreadable: {len(result.rejected):,}, in rejected.csv")
    if not result.faces["shared"].all():
        print("Pairs that not every model has are left out; the report counts them.")
    print(
        *(f"Limit broken by {s}" for s in result.broken_limits),
        f"Report: {(options.out / PAGE).resolve()}",
        sep="\n",
    )
    if result.broken_limits:
        sys.exit(LIMIT_BROKEN)
