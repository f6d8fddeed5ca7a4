"""Stage: the judges' verdicts on the real test faces, which every arm is measured against."""

from fairage.core.storage import write_table
from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.evaluate.judges import FEATURES, BuiltInJudge
from fairage.evaluate.pairs import kid_reference
from fairage.evaluate.panel import judges, observe
from fairage.evaluate.training_hashes import people_seen
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model
from tasks import paths
from tasks.stage import in_preset, run, setting

FROZEN_PARTS = ("synthesis", "encoder", "teacher", "selector", "judge")


def main() -> None:
    real = in_own_frame(Faces.load(paths.store("real"))).numbered()
    test = real.split("test")
    test.table["seen_in_training"] = people_seen(test, map(paths.frozen, FROZEN_PARTS))
    built_in = BuiltInJudge(load_model(paths.frozen("judge"), Classifier))
    panel = judges(built_in, setting(in_preset("evaluate.deepface"), bool))
    write_table(paths.JUDGED_SOURCES, observe(test, panel).drop(columns=FEATURES))
    held_out = real.select(real.table["split"].isin(["validation", "test"]))
    write_table(paths.KID_REFERENCE, kid_reference(held_out, built_in))


if __name__ == "__main__":
    run(main)
