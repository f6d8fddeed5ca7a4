"""Whether reduced precision moves a fairness figure: python -m benchmarks.precision [SOURCE].

The shipped models age the same test faces in float32 and in the usual precision.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

from fairage.core.device import best_device, working_type
from fairage.core.labels import LIFESPAN_AGES, RACES
from fairage.core.shipped import SHIPPED, SHIPPED_ARMS
from fairage.data.faces import Faces
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.evaluate.judges import FEATURES, BuiltInJudge
from fairage.evaluate.pairs import Sources, kid_reference, measure_pairs
from fairage.evaluate.panel import observe
from fairage.fairness.table import OVERALL, fairness_table, rows_where
from fairage.lifespan.aging import aged_sources, chosen_sources
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model
from fairage.photos.models import aging_model


def figures_by_precision(real: Faces, people_per_group: int) -> pd.DataFrame:
    """The defined rows of the fairness table in float32, with the `reduced` value beside each."""
    judge = BuiltInJudge(shipped_model("judge", Classifier))
    observer = partial(observe, panel=[judge])
    chosen = chosen_sources(real, "test", people_per_group)
    verdicts = observer(real.numbered().select(chosen["source"])).drop(columns=FEATURES)
    reference = kid_reference(real.split("validation"), judge)
    sources = Sources(real.pixels, verdicts.assign(seen_in_training=False), reference)

    def figures(float32: bool) -> pd.DataFrame:
        arms = {}
        for arm in SHIPPED_ARMS:
            aged = aged_sources(aging_model(arm).sam, real, chosen, LIFESPAN_AGES, float32)
            arms[arm] = measure_pairs(sources, aged, observer)
        return fairness_table(arms, sources.verdicts).query("kind != 'judge'")

    both = figures(float32=True).assign(reduced=figures(float32=False)["value"])
    return both.dropna(subset=["value", "reduced"])


def main(source: Path, people_per_group: int) -> None:
    with tempfile.TemporaryDirectory() as cache:
        real = ingest([source], IngestSettings(), Path(cache), vocabulary=RACES).faces()
    table = figures_by_precision(real, people_per_group)
    shown = ["arm", "metric", "value", "low", "high", "reduced"]
    print(rows_where(table, kind="arm", by=OVERALL)[shown].round(4).to_string(index=False))
    outside = table[~table["reduced"].between(table["low"], table["high"])]
    print(f"{working_type(best_device())}: {len(outside)} of {len(table):,} leave their interval")
    for row in outside.dropna(axis=1, how="all").to_dict("records"):
        print(row)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", type=Path, default=SHIPPED / "demo_faces.zip")
    parser.add_argument("--people-per-group", type=int, default=120)
    main(**vars(parser.parse_args()))
