"""Refresh fairage/shipped from a `cpu` run: python -m scripts.ship WORKSPACE [PART...].

Copies its frozen parts and arms, and pins the parts in params.yaml. A new generator draws the demo
faces. `verdicts` are the judge's on the test faces. After a new teacher, run
scripts.ship_confusion.
"""

import argparse
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import cast, get_args

import numpy as np
import pandas as pd
from PIL import Image

from fairage.balance.draw import confirmed, draw_faces, no_copies, random_faces_wanted
from fairage.core.labels import GENDERS, RACES
from fairage.core.parquet import read_table, write_table
from fairage.core.shipped import DEMO_FOLDER, SHIPPED, SHIPPED_ARMS, shipped_file
from fairage.core.storage import atomic, file_sha256, write_text
from fairage.core.tensors import TRAINING_HASHES, read_tensors, write_tensors
from fairage.data.copies import thumbnails
from fairage.data.faces import Faces
from fairage.evaluate.detection import faces_found
from fairage.evaluate.judges import BUILT_IN, JUDGED
from fairage.evaluate.training_hashes import encoded_hashes, seen_in_training
from fairage.fairness.shipped_error import VERDICTS_FILE
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator
from fairage.models.weights import in_eight_bits, load_model
from fairage.pretrain.classifier import Role, training_share
from tasks import paths

PARTS = ("generator", "encoder", "teacher", "selector", "judge", *SHIPPED_ARMS, "verdicts")
DEMO_FACES = 1500
TRUNCATION = 0.7


def main(workspace: Path, parts: Sequence[str]) -> None:
    real = Faces.load(workspace / paths.store("real"))
    training = real.split("train")
    params = Path("params.yaml").read_text(encoding="utf-8")
    for part in parts:
        if part == "verdicts":
            ship_verdicts(read_table(workspace / paths.JUDGED_SOURCES))
            continue
        place = paths.age_encoder(part) if part in SHIPPED_ARMS else paths.frozen(part)
        (tensors, about), file = read_tensors(workspace / place), shipped_file(part)
        trained_on = training
        if part in get_args(Role):
            trained_on, tensors = training_share(real, cast(Role, part)), in_eight_bits(tensors)
        write_tensors(file, tensors, {**about, TRAINING_HASHES: encoded_hashes(trained_on.pixels)})
        params = re.sub(rf"({file.name},?\s+sha256: )\w+", rf"\g<1>{file_sha256(file)}", params)
    write_text(Path("params.yaml"), params)
    if "generator" in parts:
        write_archive(demo_faces(real), SHIPPED / "demo_faces.zip")


def ship_verdicts(verdicts: pd.DataFrame) -> None:
    """Labels and verdicts only: nothing leads back to an image."""
    own = verdicts[(verdicts["judge"] == BUILT_IN) & ~verdicts["seen_in_training"]]
    kept = ["race", "gender", "age", "age_band", "judge", "face_found", "seen_in_training", *JUDGED]
    table = own[kept].assign(person=pd.factorize(own["person"])[0]).round(1)
    table.attrs = {}
    write_table(VERDICTS_FILE, table)


def demo_faces(real: Faces) -> Faces:
    """New faces with the real data's skew, none of which resembles a real image."""
    random = np.random.default_rng(0)
    labels = real.split("train").table.sample(3 * DEMO_FACES, replace=True, random_state=random)
    generator = load_model(SHIPPED / "generator.safetensors", Generator)
    drawn = draw_faces(generator, random_faces_wanted(labels, random), TRUNCATION)
    usable = confirmed(drawn, load_model(SHIPPED / "teacher.safetensors", Classifier))
    usable &= faces_found(drawn.pixels)
    usable &= ~seen_in_training(drawn.pixels, [SHIPPED / "generator.safetensors"])
    usable &= no_copies(drawn.pixels, thumbnails(real.pixels))
    # A quota per race: the teacher confirms some groups less often, which would add to the skew.
    quota = drawn.table["race"].map(labels["race"].value_counts(normalize=True) * DEMO_FACES)
    rank = pd.Series(usable).groupby(drawn.table["race"]).cumsum()
    return drawn.select(usable & (rank <= quota))


def write_archive(faces: Faces, path: Path) -> None:
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for row, pixels in zip(faces.table.itertuples(), faces.pixels, strict=True):
            name = f"{row.age}_{GENDERS.index(row.gender)}_{RACES.index(row.race)}_{row.seed}.jpg"
            content = io.BytesIO()
            Image.fromarray(pixels).save(content, "JPEG", quality=92, optimize=True)
            archive.writestr(zipfile.ZipInfo(DEMO_FOLDER + name), content.getvalue())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help="default: all")
    main(**vars(parser.parse_args()))
