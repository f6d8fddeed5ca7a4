"""Ways of training that draw a subgroup more often while it does worse than the others."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from fairage.contest.network import Contestant, Target, balanced_by
from fairage.contest.split import SUBGROUP
from fairage.data.faces import Faces

STEERING_STEP = 2.0
# A race's two genders trade errors with each other, so a large step there swings to and fro.
STEP_WITHIN_RACE, STEP_BETWEEN_RACES, MOST_LOG_FACTOR = 3.0, 6.0, 1.5
MARGIN_SHARPNESS = 3.0
GUIDES_A_SUBGROUP = 800
ABSENT_BAND_FACTOR, MOST_BAND_FACTOR = 0.2, 6.0


class Steered(Contestant):
    """After each validation, the subgroups that did worse than the mean are drawn more often."""

    def respond_to(self, accuracies: pd.Series) -> None:
        factors = np.exp(STEERING_STEP * (accuracies.mean() - accuracies))
        self.chances *= self.chances.new_tensor(_per_face(factors, self.training_faces.table))


class Levelled(Contestant):
    """Draws each subgroup with its real mix of ages, and steers by more faces than validation's.

    `seen` are the real faces that the arm may know of. Those of people whom it does not train on
    become guides: they set how often a subgroup is drawn, and give no gradient.
    """

    log_factors: Tensor

    def __init__(self, training: Faces, validation: Faces, target: Target, seen: Faces) -> None:
        super().__init__(training, validation, target, balanced=True, augmented=True)
        spare = seen.table[~seen.table["person"].isin(training.table["person"])]
        spare = spare.sort_values("sha256").drop_duplicates("person")
        self.guides = Faces.concat(
            [validation, seen.select(spare.groupby(SUBGROUP).head(GUIDES_A_SUBGROUP).index)]
        )
        by_age = age_mix_factors(training.table, seen.table, balanced_by(target))
        self.chances *= self.chances.new_tensor(by_age)
        self.first_chances = self.chances.clone()
        self.register_buffer("log_factors", torch.zeros_like(self.chances))

    def respond_to(self, accuracies: pd.Series) -> None:
        scores = self._guide_scores()
        of_race = scores.groupby("race").transform("mean")
        steps = STEP_WITHIN_RACE * (of_race - scores)
        steps += STEP_BETWEEN_RACES * (scores.mean() - of_race)
        self.log_factors += self.chances.new_tensor(_per_face(steps, self.training_faces.table))
        self.log_factors.clamp_(-MOST_LOG_FACTOR, MOST_LOG_FACTOR)
        self.chances.copy_(self.first_chances * self.log_factors.exp())

    def _guide_scores(self) -> pd.Series:
        """Accuracy per subgroup, with a near miss counting in part, which makes it less noisy."""
        table, logits = self.guides.table, self.outputs(self.guides.pixels, self.network).cpu()
        answers = torch.tensor(pd.Index(self.classes).get_indexer(table[self.target]))[:, None]
        leads = logits.gather(1, answers)[:, 0] - logits.scatter(1, answers, -torch.inf).amax(dim=1)
        credit = (MARGIN_SHARPNESS * leads).sigmoid().numpy()
        return table.assign(credit=credit).groupby(SUBGROUP)["credit"].mean()


def age_mix_factors(training: pd.DataFrame, real: pd.DataFrame, cells: list[str]) -> np.ndarray:
    """Per training face, the factor that gives its cell the age bands of the `real` faces in it.

    Synthetic faces hold too few small children, who are the hard part of some subgroups.
    """
    banded = list(dict.fromkeys([*cells, "age_band"]))

    def shares(table: pd.DataFrame) -> pd.Series:
        counts = table.groupby(banded).size()
        return counts / counts.groupby(cells).transform("sum")

    factors = (shares(real) / shares(training)).fillna(ABSENT_BAND_FACTOR)
    return _per_face(factors.clip(upper=MOST_BAND_FACTOR), training)


def _per_face(by_group: pd.Series, table: pd.DataFrame) -> np.ndarray:
    return by_group.reindex(pd.MultiIndex.from_frame(table[by_group.index.names])).to_numpy()
