"""Where faces drift to, and how far the judges agree."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from fairage.fairness.metrics import scored_pairs

NO_FACE = "no face"
AGREEMENT_COLUMNS = ["judge", "other_judge", "attribute", "n", "agreement", "kappa", "mean_gap"]


def transitions(pairs: pd.DataFrame, races: Sequence[str]) -> pd.DataFrame:
    """For one model and judge: from the judged race of each usable source to that of its output."""
    usable = pairs[pairs["source_face_found"] & ~pairs["source_seen_in_training"]]
    after = usable["judged_race"].astype(object).where(usable["face_found"], NO_FACE)
    counts = pd.crosstab(usable["source_judged_race"].to_numpy(), after.to_numpy())
    before = list(dict.fromkeys([*races, *counts.index]))
    seen = [race for race in counts.columns if race != NO_FACE]
    counts = counts.reindex(index=before, columns=[*dict.fromkeys([*before, *seen]), NO_FACE])
    counts = counts.fillna(0).astype(int).rename_axis(index="from_race", columns="to_race")
    table = counts.stack().rename("n").reset_index()
    return table.assign(share=table["n"] / table.groupby("from_race")["n"].transform("sum"))


def agreement(pairs: pd.DataFrame) -> pd.DataFrame:
    """For one model: each two judges on the outputs that both scored. Kappa is Cohen's."""
    scored = pairs[scored_pairs(pairs)]
    verdicts = {
        judge: rows.reset_index(drop=True) for judge, rows in scored.groupby("judge", sort=False)
    }
    rows = []
    for first, second in combinations(verdicts, 2):
        for attribute in ("race", "gender", "age"):
            both = pd.DataFrame(
                {j: verdicts[j][f"judged_{attribute}"] for j in (first, second)}
            ).dropna()
            if both.empty:
                continue
            left, right = both[first], both[second]
            row = {"judge": first, "other_judge": second, "attribute": attribute, "n": len(both)}
            if attribute == "age":
                row["mean_gap"] = (left - right).abs().mean()
            else:
                same = row["agreement"] = (left == right).mean()
                chance = (
                    left.value_counts(normalize=True) * right.value_counts(normalize=True)
                ).sum()
                row["kappa"] = (same - chance) / (1 - chance) if chance < 1 else float("nan")
            rows.append(row)
    return pd.DataFrame(rows, columns=AGREEMENT_COLUMNS)
