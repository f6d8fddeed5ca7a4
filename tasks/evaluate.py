"""Stage: measure one arm's aged faces."""

from fairage.core.storage import read_table, write_table
from fairage.data.views import load_in_own_crop
from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.pairs import measure_pairs
from fairage.evaluate.panel import EvaluateSettings
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model
from tasks import paths
from tasks.stage import in_preset, run, setting


def main(arm: str) -> None:
    pairs = measure_pairs(
        load_in_own_crop(paths.store("real")),
        load_in_own_crop(paths.aged(arm)),
        read_table(paths.JUDGED_SOURCES),
        BuiltInJudge(load_model(paths.frozen("judge"), Classifier)),
        setting(in_preset("evaluate"), EvaluateSettings),
    )
    write_table(paths.evaluation(arm), pairs)


if __name__ == "__main__":
    run(main)
