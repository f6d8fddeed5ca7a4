"""Labels from the shipped teacher, for the attributes that a source does not have."""

from collections.abc import Iterable

import pandas as pd
import torch
import torch.nn.functional as F
from tqdm import tqdm

from fairage.core.device import image_batches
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
            guesses.append(teacher.labels(teacher(seen)))
            bar.update(len(images))
    labels = pd.concat(guesses, ignore_index=True)
    ages = parsed_ages(labels.pop("age").round().astype(int).astype(str))
    return ages.drop(columns="problem").join(labels)
