"""Draw new faces of a given race, gender and age, and check what came out."""

from collections.abc import Iterable

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch

from fairage.core.device import best_device, mixed_precision, to_pixels
from fairage.core.labels import AGE_BAND_STARTS, AGE_BANDS, age_band
from fairage.core.pixels import Pixels
from fairage.data.copies import COPY_CORRELATION, Thumbnails, nearest_correlations, thumbnails
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator, condition
from fairage.training.batches import label_tensors

BATCH_SIZE = 64
CENTRE_DRAWS = 8  # each with its opposite, so that their noise all but cancels
OLDEST_DRAWN = 90
AGE_TOLERANCE_YEARS, AGE_TOLERANCE_SHARE = 3.0, 0.2


def seeded_noise(seeds: Iterable[int], width: int) -> torch.Tensor:
    rows = [np.random.default_rng(seed).standard_normal(width, np.float32) for seed in seeds]
    return torch.tensor(np.stack(rows), device=best_device())


def with_labels(wanted: pd.DataFrame, like: pd.DataFrame) -> pd.DataFrame:
    """Give each row, by its `seed`, the labels that it lacks: those of one of the faces `like`.

    That face is of the row's own race, if any is, so that each race keeps its mix of ages.
    """
    lacking = [column for column in ("race", "gender", "age_band") if column not in wanted]
    seeds, chosen = wanted["seed"].to_numpy(), wanted["seed"].to_numpy() % len(like)
    for race, places in like.groupby("race").indices.items() if "race" in wanted else ():
        chosen = np.where(wanted["race"] == race, places[seeds % len(places)], chosen)
    return with_ages(wanted.join(like[lacking].iloc[chosen].set_axis(wanted.index)))


def with_ages(wanted: pd.DataFrame) -> pd.DataFrame:
    """Give each row, by its `seed`, an age in its `age_band`."""
    edges = np.array([*AGE_BAND_STARTS, OLDEST_DRAWN + 1])
    band = pd.Index(AGE_BANDS).get_indexer(wanted["age_band"])
    return wanted.assign(age=edges[band] + wanted["seed"] % np.diff(edges)[band])


def random_faces_wanted(labels: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
    """For `draw_faces`: a row for each of these, with its race, gender and age band."""
    cells = labels[["race", "gender", "age_band"]].reset_index(drop=True)
    return with_ages(cells.assign(seed=random.integers(1, 2**62, len(cells))))


@torch.no_grad()
def draw_faces(
    generator: Generator, wanted: pd.DataFrame, truncation: float, toward_all: bool = False
) -> Faces:
    """A face per row (`race`, `gender`, `age`, `seed`), whatever batch the row falls in.

    Truncation pulls toward the average face of the row's own labels. The usual pull, toward
    the average of all faces, is a pull toward the majority; `toward_all` asks for it.
    """
    centre_noise = seeded_noise(range(CENTRE_DRAWS), generator.shape.style_dim)
    centre_noise = torch.cat([centre_noise, -centre_noise])
    pixels = []
    for start in range(0, len(wanted), BATCH_SIZE):
        rows = wanted.iloc[start : start + BATCH_SIZE]
        labels = None
        if generator.shape.conditional:
            races = generator.shape.races
            labels = condition(races, *label_tensors(rows, races))
        codes = generator.map(seeded_noise(rows["seed"], generator.shape.style_dim), labels)
        centres = generator.latent_avg
        if labels is not None and not toward_all and truncation != 1:
            around = generator.map(
                centre_noise.repeat(len(rows), 1),
                labels.repeat_interleave(len(centre_noise), dim=0),
            )
            centres = around.unflatten(0, (len(rows), -1)).mean(dim=1)
        with mixed_precision(best_device()):
            pixels.append(to_pixels(generator(centres.lerp(codes, truncation))))
    return Faces(wanted.reset_index(drop=True), np.concatenate(pixels))


def confirmed(faces: Faces, teacher: Classifier) -> npt.NDArray[np.bool_]:
    """Whether the teacher sees each face's race and gender, and about its age."""
    seen, asked = read_labels(faces.pixels, teacher), faces.table
    tolerance = AGE_TOLERANCE_YEARS + AGE_TOLERANCE_SHARE * asked["age"]
    near = (seen["age"] - asked["age"]).abs() <= tolerance
    return np.array(near & (seen["race"] == asked["race"]) & (seen["gender"] == asked["gender"]))


def read_labels(pixels: Pixels, classifier: Classifier) -> pd.DataFrame:
    with mixed_precision(best_device()):
        labels = classifier.labels(classifier.read(pixels))
    ages = labels.pop("age").round().astype(int)
    return labels.assign(age_band=age_band(ages), age=ages)


def no_copies(pixels: Pixels, known: Thumbnails) -> npt.NDArray[np.bool_]:
    return nearest_correlations(thumbnails(pixels), known) <= COPY_CORRELATION
