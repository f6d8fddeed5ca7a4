"""Image quality per face, as the models will see it, and its faults per group."""

import numpy as np
import pandas as pd

from fairage.core.pixels import Pixels
from fairage.data.crop_files import face_aligner
from fairage.data.crops import FACE_ABOVE_LOGIT, NO_FACE
from fairage.data.vocabulary import ATTRIBUTES, UNKNOWN
from fairage.profile.skin_tone import skin_tone_degrees

FAULTS = {
    "small": "smaller than the models' input",
    "blurred": "blurred",
    "grey": "grey",
    "underexposed": "underexposed",
    "overexposed": "overexposed",
    "doubtful": "hard to recognise as a face",
}
LOST = "lost_to_detection"
BLURRED_BELOW = 0.06  # about a typical face after a Gaussian blur of one pixel in 64
GREY_BELOW_LEVELS = 4
# Exposure is read from the brightest pixels. The mean would call dark skin underexposed.
DARK_HIGHLIGHT_LEVEL, CLIPPED_LEVEL, CLIPPED_SHARE = 90, 250, 0.15
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_MEASURED_SIDE = 64


def face_quality(pixels: Pixels) -> pd.DataFrame:
    """A row per face: some measures, and all FAULTS but `small`."""
    count, side = pixels.shape[:2]
    grey = pixels @ _LUMA
    if (block := side // _MEASURED_SIDE) > 1:
        grey = grey.reshape(count, _MEASURED_SIDE, block, -1, block).mean(axis=(2, 4))
    edge = grey.shape[1] // 8
    middle = grey[:, edge:-edge, edge:-edge]
    neighbours = (
        middle[:, :-2, 1:-1] + middle[:, 2:, 1:-1] + middle[:, 1:-1, :-2] + middle[:, 1:-1, 2:]
    )
    laplacian = neighbours - 4 * middle[:, 1:-1, 1:-1]
    sharpness = laplacian.var(axis=(1, 2)) / middle.var(axis=(1, 2)).clip(min=1)
    colourfulness = np.ptp(pixels[:, ::4, ::4], axis=3).mean(axis=(1, 2))
    face_logits = face_aligner().face_logits([pixels])
    return pd.DataFrame(
        {
            "brightness": middle.mean(axis=(1, 2)) / 255,
            "contrast": middle.std(axis=(1, 2)) / 64,
            "face_logit": face_logits,
            "skin_tone": skin_tone_degrees(pixels),
            "sharpness": sharpness,
            "blurred": sharpness < BLURRED_BELOW,
            "grey": colourfulness < GREY_BELOW_LEVELS,
            "underexposed": (grey > DARK_HIGHLIGHT_LEVEL).mean(axis=(1, 2)) < 0.01,
            "overexposed": (middle >= CLIPPED_LEVEL).mean(axis=(1, 2)) > CLIPPED_SHARE,
            "doubtful": face_logits <= FACE_ABOVE_LOGIT,
        }
    )


def quality_table(faces: pd.DataFrame, rejected: pd.DataFrame, order: pd.DataFrame) -> pd.DataFrame:
    """A row for all faces, then one per group of each attribute. `order` is the group table."""
    lost = rejected[rejected["reason"].str.startswith(NO_FACE)]
    rows = [_quality_row("all", "all", faces, len(lost))]
    for attribute in ATTRIBUTES:
        groups = dict(iter(faces.groupby(attribute)))
        losses = lost[attribute].value_counts()
        listed = [*order.loc[order["by"] == attribute, attribute], *losses.index, UNKNOWN]
        for group in dict.fromkeys(listed):
            if group in groups or group in losses:
                members = groups.get(group, faces.head(0))
                rows.append(_quality_row(attribute, group, members, losses.get(group, 0)))
    table = pd.DataFrame(rows)
    # A lost image gets no model's label, so where labels are guessed its group is not known.
    for attribute in ATTRIBUTES:
        if (lost[attribute] == UNKNOWN).any() and (faces[attribute] != UNKNOWN).all():
            table.loc[table["by"] == attribute, LOST] = np.nan
    return table[(table["group"] != UNKNOWN) | (table["faces"] > 0)]


def _quality_row(by: str, group: str, faces: pd.DataFrame, lost: int) -> dict[str, object]:
    return {
        "by": by,
        "group": group,
        "faces": len(faces),
        "lost": lost,
        LOST: lost / (lost + len(faces)),
        **faces[list(FAULTS)].mean(),
        **faces[["face_pixels", "sharpness", "skin_tone"]].median().add_prefix("median_"),
    }
