"""Tells an age encoder whom it is aging, by a frozen classifier's reading of the source.

A small encoder learns to tell groups apart much too slowly to age each in its own way.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.core.frames import OWN_CROP_IN, OWN_FRAME
from fairage.models.classifier import Classifier
from fairage.models.generator import age_basis, condition_width

SHARPNESS = 2.0  # undoes the classifier's label smoothing


def own_crop(images: Tensor, frame: str, side: int) -> Tensor:
    """What a classifier sees of images in `frame`. Differentiable."""
    if frame == OWN_FRAME:
        return images
    half_side, right, down = OWN_CROP_IN[frame]
    half = images.shape[-1] / 2
    left, top = (round((1 + shift - half_side) * half) for shift in (right, down))
    width = round(2 * half_side * half)
    cut = images[:, :, top : top + width, left : left + width]
    return F.interpolate(cut.float(), side, mode="bilinear", antialias=True)


class Guide(nn.Module):
    def __init__(self, classifier: Classifier, frame: str) -> None:
        super().__init__()
        self.classifier, self.frame = classifier, frame

    @property
    def width(self) -> int:
        return condition_width(self.classifier.shape.races)

    def forward(self, images: Tensor) -> Tensor:
        """(n, width): the chances of each race and gender, and the age as in `age_basis`."""
        verdict = self.classifier(own_crop(images, self.frame, self.classifier.shape.size))
        chances = [(SHARPNESS * x).softmax(1) for x in (verdict.race_logits, verdict.gender_logits)]
        return torch.cat([*chances, age_basis(verdict.age_years)], dim=1)
