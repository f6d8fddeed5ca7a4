"""Losses that keep an attribute, such as race, as it was in the source."""

from typing import Literal

import torch.nn.functional as F
from torch import Tensor

from fairage.core.labels import WHITE

Form = Literal["rivals", "verdict", "published", "label"]

# The weight of a gain by white, which aging is known to favour, is 1.
MINOR_RIVAL, RIVAL_OF_WHITE = 0.25, 0.12


def preservation_loss(
    form: Form,
    output: Tensor,
    source: Tensor,
    labels: Tensor,
    classes: tuple[str, ...],
    least_lead: float | None = None,
) -> Tensor:
    """From one teacher's logits (n, classes) on the outputs and on their sources."""
    source = source.detach()
    match form:
        case "published":  # the squared distance between the two sets of probabilities
            return (output.softmax(dim=1) - source.softmax(dim=1)).square().sum(dim=1).mean()
        case "verdict":
            logs = output.log_softmax(dim=1), source.log_softmax(dim=1)
            return F.kl_div(*logs, reduction="batchmean", log_target=True)
        case "label":
            return F.cross_entropy(output, labels)
        case "rivals":
            return _rivals_gains(output, source, labels, classes, least_lead)


def _rivals_gains(
    output: Tensor,
    source: Tensor,
    labels: Tensor,
    classes: tuple[str, ...],
    least_lead: float | None,
) -> Tensor:
    """How much the log-odds of each other class, against the face's own, have risen.

    Losses on probabilities go flat where the teacher is sure, and a face can then slide toward
    white unseen until another judge calls it so. Log-odds do not. A fall earns nothing, so
    there is no reward for making a face more typical of its group, beyond `least_lead`: a face
    that leads a rival by less crosses the boundary at any change, so it is asked for that.
    """
    now, before = (logits - logits.gather(1, labels[:, None]) for logits in (output, source))
    allowed = before if least_lead is None else before.clamp(max=-least_lead)
    gains = (now - allowed).relu().scatter(1, labels[:, None], 0)
    weights = gains.new_ones(len(classes), len(classes))  # [own class, rival]
    if WHITE in classes:
        white = classes.index(WHITE)
        weights *= MINOR_RIVAL
        weights[white].fill_(RIVAL_OF_WHITE)
        weights[:, white].fill_(1)
    return (gains * weights[labels]).sum(dim=1).mean()
