"""How old real old faces look to the shipped judge: python -m benchmarks.old_faces SOURCE.

A test split holds too few of them, so this takes all whom the judge did not train on.
"""

import argparse
import tempfile
from pathlib import Path

from fairage.core.labels import MAX_AGE, RACES
from fairage.core.shipped import shipped_file
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.evaluate.training_hashes import people_seen
from fairage.fairness.intervals import PersonBootstrap
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model

YOUNGEST, OLDEST = 75, 85


def main(source: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        dataset = ingest([source], IngestSettings(), Path(cache), vocabulary=RACES)
        old = dataset.faces(dataset.manifest[dataset.manifest["age"].between(YOUNGEST, OLDEST)])
    unseen = old.select(~people_seen(old, [shipped_file("judge")]))
    verdict = shipped_model("judge", Classifier).read(unseen.pixels, both_ways=True)
    rows = unseen.table.assign(value=verdict.age_years.cpu().numpy())
    judged = PersonBootstrap(rows["person"]).means(rows, ["race"], (OLDEST / 2, MAX_AGE))
    judged = judged.join(rows.groupby("race")["age"].mean().rename("label"), on="race")
    print(judged.rename(columns={"value": "judged"}).round(1).to_string(index=False))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    main(parser.parse_args().source)
