"""A critic of whether a face looks like a photograph of someone of its target age.

The teachers alone are content with wrinkles painted on a young face. The critic asks for the
rest: a child's proportions, grey hair, no blotches.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from fairage.data.faces import Faces
from fairage.models.discriminator import FEATURE_GAIN, mistakes, patch_network, without_learning
from fairage.models.generator import AGE_KNOTS, age_basis
from fairage.train.likeness import Likeness
from fairage.training.batches import Sampler

WIDTH = 64


class AgeCritic(nn.Module):
    """A projected discriminator on features that the perceptual loss has computed already.

    It has an output per knot of age, of which the face's age picks a blend (Miyato 2018).
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        finer, coarser = widths
        self.networks = nn.ModuleList(
            patch_network(inputs, ((WIDTH, stride), (WIDTH, 2)), 1 + AGE_KNOTS, last_kernel=3)
            for inputs, stride in ((finer, 2), (coarser, 1))
        )

    def forward(self, maps: Sequence[Tensor], age_years: Tensor) -> list[Tensor]:
        """Logits of "real", per patch."""
        blend = F.pad(age_basis(age_years), (1, 0), value=1)[:, :, None, None]
        pairs = zip(self.networks, maps, strict=True)
        return [(network(x * FEATURE_GAIN).float() * blend).sum(dim=1) for network, x in pairs]


class Realism(nn.Module):
    def __init__(self, training: Faces, likeness: Likeness) -> None:
        super().__init__()
        self.likeness = likeness
        self.critic = AgeCritic(likeness.critic_widths)
        # Balanced, or the critic would learn that old faces are white, and teach it.
        photographs = training.select(~training.table["synthetic"])
        self.sampler = Sampler(photographs, balance_by=("age_band", "race"), full_cell=100)

    def losses(self, features: list[Tensor], target_years: Tensor) -> tuple[Tensor, Tensor]:
        """The outputs' loss and the critic's. Each reaches only its own side's weights."""
        real, maps = self.sampler.draw(len(target_years)), self.likeness.critic_maps(features)
        with torch.no_grad():
            real_maps = self.likeness.critic_maps(self.likeness.features(real.images))
        doubted = self.critic(real_maps, real.age_years)
        believed = self.critic([x.detach() for x in maps], target_years)
        opinions = without_learning(self.critic, maps, target_years)
        errors = mistakes(doubted, real=True) + mistakes(believed, real=False)
        return mistakes(opinions, real=True).sum(), errors.sum()
