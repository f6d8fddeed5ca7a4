"""Draw new faces of a given race, gender and age, and keep those that a teacher confirms."""

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch

from fairage.core.device import best_device, mixed_precision, to_pixels
from fairage.data.faces import Faces
from fairage.models.classifier import Classifier
from fairage.models.generator import Generator, condition
from fairage.training.batches import label_tensors

BATCH_SIZE = 64
CENTRE_DRAWS = 32
AGE_TOLERANCE_YEARS, AGE_TOLERANCE_SHARE = 3.0, 0.2


def _noise(seed: int, count: int, generator: Generator) -> torch.Tensor:
    values = np.random.default_rng(seed).standard_normal((count, generator.shape.style_dim))
    return torch.tensor(values, dtype=torch.float32, device=best_device())


@torch.no_grad()
def draw_faces(
    generator: Generator, wanted: pd.DataFrame, truncation: float, toward_all: bool = False
) -> Faces:
    """A face per row (`race`, `gender`, `age`, `seed`), whatever batch the row falls in.

    Truncation pulls toward the average face of the row's own labels. The usual pull, toward
    the average of all faces, is a pull toward the majority; `toward_all` asks for it.
    """
    centre_noise = _noise(0, CENTRE_DRAWS, generator)
    pixels = []
    for start in range(0, len(wanted), BATCH_SIZE):
        rows = wanted.iloc[start : start + BATCH_SIZE]
        labels = None
        if generator.shape.conditional:
            races = generator.shape.races
            labels = condition(races, *label_tensors(rows, races))
        codes = generator.map(torch.cat([_noise(s, 1, generator) for s in rows["seed"]]), labels)
        centres = generator.latent_avg
        if labels is not None and not toward_all:
            around = generator.map(
                centre_noise.repeat(len(rows), 1), labels.repeat_interleave(CENTRE_DRAWS, dim=0)
            )
            centres = around.unflatten(0, (len(rows), CENTRE_DRAWS)).mean(dim=1)
        with mixed_precision(best_device()):
            pixels.append(to_pixels(generator(centres.lerp(codes, truncation))))
    return Faces(wanted.reset_index(drop=True), np.concatenate(pixels))


def confirmed(faces: Faces, teacher: Classifier) -> npt.NDArray[np.bool_]:
    """Whether the teacher sees each face's race and gender, and about its age."""
    race, gender, age_years = label_tensors(faces.table, teacher.shape.races)
    with mixed_precision(best_device()):
        verdict = teacher.read(faces.pixels)
    age_error = (verdict.age_years - age_years).abs()
    agrees = (
        (verdict.race_logits.argmax(dim=1) == race)
        & (verdict.gender_logits.argmax(dim=1) == gender)
        & (age_error <= AGE_TOLERANCE_YEARS + AGE_TOLERANCE_SHARE * age_years)
    )
    return agrees.cpu().numpy()
