"""From a model's output to the change that it stands for."""

import torch
import torch.nn.functional as F
from torch import Tensor

from fairage.models.blender import fixed_blend, moved
from fairage.models.sam import Aged
from fairage.photos.paste import Change, Values

# Pores and lines are too fine for the model, so they are scaled by a rule: this much a year.
DETAIL_PER_YEAR = 0.008
LEAST_DETAIL = 0.55  # where the model keeps none; less leaves a blurred face in a sharp photo
DEEPENED_AGES, MOST_DEEPENING = (30, 75), 0.3  # more looks painted


def change_of(aged: Aged, source: Tensor, full_source: Tensor, years_older: float) -> Change:
    """For one face. `source` is at the encoder's size, and `full_source` at the generator's."""
    side = full_source.shape[-1]

    def enlarged(maps: Tensor) -> Tensor:
        return F.interpolate(maps.float(), side, mode="bilinear")

    drawn = aged.drawn.float()
    image = enlarged(aged.images) + (
        drawn - enlarged(F.avg_pool2d(drawn, side // source.shape[-1]))
    )
    blend = aged.blend or fixed_blend(aged.images, source)
    flow = enlarged(blend.flow)
    kept = LEAST_DETAIL + (1 - LEAST_DETAIL) * enlarged(blend.detail)
    return Change(
        _values((image.clamp(-1, 1) - moved(full_source, flow, "bicubic")) * 127.5),
        _values(kept * (1 + DETAIL_PER_YEAR * years_older)),
        _values(flow * side / 2),
    )


def deepened(change: Change, source_age: float, target_age: float) -> Change:
    """Stronger shading, which makes up in part for the signs of age outside a face's outline."""
    first, full = DEEPENED_AGES
    progress = min(max(target_age - max(source_age, first), 0) / (full - first), 1)
    shading = change.colour.mean(axis=2, keepdims=True)
    return change._replace(colour=change.colour + MOST_DEEPENING * progress**0.5 * shading)


def _values(maps: Tensor) -> Values:
    return maps[0].permute(1, 2, 0).to("cpu", torch.float32).contiguous().numpy()
