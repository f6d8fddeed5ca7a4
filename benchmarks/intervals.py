"""Time intervals per group beside Fairlearn's: python -m benchmarks.intervals."""

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from sklearn.metrics import accuracy_score

from benchmarks.timing import side_by_side
from fairage.core.labels import GENDERS, RACES
from fairage.fairness.intervals import PersonBootstrap

ROWS, THEIR_RESAMPLES = 3000, 1000  # fairage always takes twice as many


def main() -> None:
    random = np.random.default_rng(0)
    groups = pd.DataFrame(
        {"race": random.choice(RACES, ROWS), "gender": random.choice(GENDERS, ROWS)}
    )
    answers, guesses = random.integers(0, 2, (2, ROWS))
    rows = groups.assign(person=groups.index, value=answers == guesses)

    def fairlearn() -> object:
        labels = {"y_true": answers, "y_pred": guesses, "sensitive_features": groups}
        bootstrap = {"n_boot": THEIR_RESAMPLES, "ci_quantiles": [0.025, 0.975]}
        return MetricFrame(metrics=accuracy_score, **labels, **bootstrap).by_group_ci

    def fairage() -> object:
        return PersonBootstrap(rows["person"]).means(rows, list(groups), (0, 1))

    side_by_side("group intervals", {"MetricFrame": fairlearn, "fairage": fairage}, 1, warm_ups=0)


if __name__ == "__main__":
    main()
