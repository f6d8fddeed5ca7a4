"""`fairage age`: photos at other ages."""

import argparse
import sys
from typing import Any

from fairage.cli.options import given, listed, new_command


def add_command(commands: Any) -> None:
    add = new_command(commands, "age", "age the faces in photos", run, out="aged")
    add("photos", nargs="+", metavar="PHOTO_OR_FOLDER")
    add("--ages", type=listed, metavar="AGE,...", help="from 0 to 100; default: 5,15,30,45,60,80")
    models = "fair (default), baseline, or a model's file; repeat it for a side-by-side"
    add("--model", action="append", dest="models", metavar="MODEL", help=models)
    add("--face", help="largest (default), all, or a number, counted from the left")
    add("--video", action="store_true", help="also write lifespan.mp4")
    add("--gif", action="store_true", help="also write lifespan.gif")
    add("--aligned", action="store_true", help="each input is the model's crop already")
    add("--reference", metavar="PHOTO", help="a face that lends its colouring and light")
    add("--style-rows", type=listed, metavar="ROW,...", help="which rows of its code to take")
    add("--style-strength", metavar="SHARE", help="from 0 to 1 (default)")
    add("--precision", help="auto (default; bfloat16 where the hardware has it) or float32")


def run(options: argparse.Namespace) -> None:
    from fairage.core.parsing import parsed
    from fairage.photos.settings import AgeSettings

    settings = parsed(given(options, *AgeSettings.__annotations__), AgeSettings, "Bad options")

    from fairage.photos.batch import age_each

    aged = failed = 0
    for photo in age_each(options.photos, options.out.expanduser(), settings):
        if photo.problem:
            failed += 1
            print(f"skipped {photo.problem}", file=sys.stderr)
            continue
        aged += 1
        ages = " and ".join(f"{age:.0f}" for age in photo.estimated_ages)
        others = photo.faces_found > len(photo.estimated_ages) and settings.face == "largest"
        note = f" (the largest of {photo.faces_found} faces; see --face)" if others else ""
        print(f"{photo.name}: estimated age {ages}{note} -> {photo.folder}", flush=True)
    if not aged:
        sys.exit("error: no photo was aged" if failed else "error: no photo was found")
    if failed:
        print(f"{aged:,} aged, {failed:,} skipped", file=sys.stderr)
