"""The selector's scores of an arm, on a sample of the validation split."""

import pandas as pd
import torch

from fairage.core.device import image_batches
from fairage.core.labels import LIFESPAN_AGES, WHITE
from fairage.data.faces import Faces, in_turn
from fairage.models.classifier import Classifier, Verdict
from fairage.models.guide import own_crop
from fairage.models.sam import Sam


def validation_sample(faces: Faces, count: int) -> Faces:
    """As many of each race as there can be, since the test weighs them equally."""
    validation = faces.split("validation", at_most=len(faces))
    return validation.select(in_turn(validation.table, "race").index[:count])


def validation_scores(sam: Sam, selector: Classifier, faces: Faces) -> dict[str, float]:
    """Drift is over the non-white faces that the selector gets right, each race weighing alike."""

    def read(images: torch.Tensor) -> Verdict:
        return selector(own_crop(images.clamp(-1, 1), faces.frame, selector.shape.size))

    races, errors = [], []
    for images in image_batches(faces.pixels, sam.faces_at_once):
        face = sam.invert(images)
        aged = [read(sam(face, images.new_full((len(images),), a))[0]) for a in LIFESPAN_AGES]
        errors += [(v.age_years - a).abs() for v, a in zip(aged, LIFESPAN_AGES, strict=True)]
        races.append(torch.stack([v.race_logits.argmax(1) for v in (read(images), *aged)], dim=1))
    judged = pd.DataFrame(torch.cat(races).cpu().numpy()).map(selector.shape.races.__getitem__)
    labels = faces.table["race"]
    judged = judged[(judged.pop(0) == labels) & (labels != WHITE)]
    drifts = {
        "race_drift": judged.ne(labels[judged.index], axis=0),
        "drift_to_white": judged == WHITE,
    }
    scores = {name: x.mean(axis=1).groupby(labels).mean().mean() for name, x in drifts.items()}
    defined = {name: float(score) for name, score in scores.items() if len(judged)}
    return {"age_mae": torch.cat(errors).mean().item(), **defined}
