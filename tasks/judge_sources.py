"""Stage: the judges' verdicts on the real test faces, which every arm is measured against."""

import pandas as pd

from fairage.core.storage import write_table
from fairage.data.views import load_in_own_crop
from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.panel import judges, observe
from fairage.evaluate.training_hashes import seen_in_training
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model
from tasks import paths
from tasks.stage import in_preset, run, setting

FROZEN_PARTS = ("synthesis", "encoder", "teacher", "selector", "judge")


def main() -> None:
    test = load_in_own_crop(paths.store("real")).numbered().split("test")
    seen = pd.Series(seen_in_training(test.pixels, map(paths.frozen, FROZEN_PARTS)))
    test.table["seen_in_training"] = seen.groupby(test.table["person"]).transform("any")
    built_in = BuiltInJudge(load_model(paths.frozen("judge"), Classifier))
    panel = judges(built_in, setting(in_preset("evaluate.deepface"), bool))
    write_table(paths.JUDGED_SOURCES, observe(test, panel))


if __name__ == "__main__":
    run(main)
