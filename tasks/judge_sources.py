"""Stage: the judges' verdicts on the real test faces, which every arm is measured against."""

from fairage.core.parquet import write_table
from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.evaluate.judges import FEATURES
from fairage.evaluate.pairs import kid_reference
from fairage.evaluate.training_hashes import people_seen
from tasks import paths
from tasks.judging import built_in_judge, observer
from tasks.stage import run

FROZEN_PARTS = ("synthesis", "encoder", "teacher", "selector", "judge")


def main() -> None:
    real = in_own_frame(Faces.load(paths.store("real"))).numbered()
    test = real.split("test")
    test.table["seen_in_training"] = people_seen(test, map(paths.frozen, FROZEN_PARTS))
    with observer() as observe:
        write_table(paths.JUDGED_SOURCES, observe(test).drop(columns=FEATURES))
    held_out = real.select(real.table["split"].isin(["validation", "test"]))
    write_table(paths.KID_REFERENCE, kid_reference(held_out, built_in_judge()))


if __name__ == "__main__":
    run(main)
