"""Labels from the shipped teacher, for the attributes that a source does not have."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from tqdm import tqdm

from fairage.core.device import image_batches
from fairage.core.labels import GENDERS, RACES
from fairage.core.pixels import Pixels
from fairage.data.labels import parsed_ages
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model


@torch.no_grad()
def guessed_labels(batches: Iterable[Pixels], count: int) -> pd.DataFrame:
    """`race`, `gender` and the age columns. In float32, so that no label hangs on the hardware."""
    teacher = shipped_model("teacher", Classifier)
    guesses = []
    with tqdm(desc="label", total=count, unit="face", delay=1) as bar:
        for images in (images for pixels in batches for images in image_batches(pixels)):
            seen = F.interpolate(images, teacher.shape.size, mode="bilinear", antialias=True)
            verdict = teacher(seen)
            groups = verdict.race_logits.argmax(1), verdict.gender_logits.argmax(1)
            guesses.append(torch.stack([*groups, verdict.age_years.round().long()], dim=1).cpu())
            bar.update(len(images))
    race, gender, age = torch.cat(guesses).numpy().T
    labels = parsed_ages(pd.Series(age).astype(str)).drop(columns="problem")
    return labels.assign(race=np.array(RACES)[race], gender=np.array(GENDERS)[gender])
