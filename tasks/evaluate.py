"""Stage: measure one arm's aged faces."""

import pandas as pd

from fairage.core.parquet import read_table, write_table
from fairage.data.faces import Faces
from fairage.data.views import in_own_frame
from fairage.evaluate.identity import IdentityModel
from fairage.evaluate.pairs import Sources, measure_pairs
from fairage.evaluate.panel import EvaluateSettings
from tasks import paths
from tasks.judging import observer
from tasks.stage import in_preset, run, setting


def main(arm: str) -> None:
    real, aged = Faces.load(paths.store("real")), Faces.load(paths.aged(arm))
    write_table(paths.evaluation(arm), measured(real, aged))


def measured(real: Faces, aged: Faces) -> pd.DataFrame:
    settings = setting(in_preset("evaluate"), EvaluateSettings)
    people = settings.identity_people_per_group
    sources = Sources(
        in_own_frame(real).pixels, read_table(paths.JUDGED_SOURCES), read_table(paths.KID_REFERENCE)
    )
    identity = IdentityModel(settings.identity_model) if people else None
    with observer() as observe:
        return measure_pairs(sources, in_own_frame(aged), observe, identity, people)


if __name__ == "__main__":
    run(main)
