"""Age as a class per year, from 0 to MAX_AGE, as in DEX (Rothe et al. 2015)."""

import torch
from torch import Tensor

from fairage.core.labels import MAX_AGE


def expected_years(logits: Tensor) -> Tensor:
    years = torch.arange(MAX_AGE + 1, device=logits.device)
    return (logits.softmax(dim=-1) * years).sum(dim=-1)


def bell_over_years(age_years: Tensor) -> Tensor:
    """Chances (n, MAX_AGE + 1). The bell is wider for older faces, whose labels are less sure."""
    years = torch.arange(MAX_AGE + 1, device=age_years.device)
    spread = 1 + age_years[:, None] / 20
    return (-0.5 * ((years - age_years[:, None]) / spread).square()).softmax(dim=1)
