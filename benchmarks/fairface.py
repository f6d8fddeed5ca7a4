"""The shipped models on FairFace's val faces: python -m benchmarks.fairface FAIRFACE OUT.

FAIRFACE is a folder or archive with its tables. The faces are cut by FairFace's fixed crop, aged
in it, and judged by `fairage evaluate`, whose report goes into OUT.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from fairage import api
from fairage.core.labels import LIFESPAN_AGES, RACES
from fairage.data.ingest import ingest
from fairage.fairness.wording import findings
from fairage.lifespan.aging import age_faces
from fairage.photos.models import aging_model

MODELS = ("baseline", "fair")


def main(source: str, out: Path) -> None:
    dataset = ingest([source], api.IngestSettings(), out / "cache", vocabulary=RACES)
    faces = dataset.manifest.query("given_split == 'validation'")
    pixels, rows = dataset.faces(faces).pixels, []
    (out / "faces").mkdir(exist_ok=True)

    def saved(face: np.ndarray, name: str) -> str:
        Image.fromarray(face).save(out / f"faces/{name}.png", compress_level=1)
        return f"faces/{name}.png"

    files = [saved(face, str(number)) for number, face in enumerate(pixels)]
    labels = faces[["race", "gender", "person"]].assign(source=files, source_age=faces["age_band"])
    for model in MODELS:
        lifespans = age_faces(aging_model(model).sam, pixels, LIFESPAN_AGES)
        for number, row in enumerate(labels.to_dict("records")):
            for age, face in zip(LIFESPAN_AGES, lifespans[number], strict=True):
                aged = saved(face, f"{number}_{model}_{age}")
                rows.append(row | {"aged": aged, "target_age": age, "model": model})
    pd.DataFrame(rows).to_csv(out / "pairs.csv", index=False)
    settings = api.PairsSettings(crop="utkface", identity="none")
    result = api.evaluate(out / "pairs.csv", out=out, settings=settings)
    print(*findings(result.results.groups), pd.DataFrame(result.metrics).to_string(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source")
    parser.add_argument("out", type=Path)
    main(**vars(parser.parse_args()))
