import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from scipy import stats
from sklearn.metrics import cohen_kappa_score, mean_absolute_error, zero_one_loss

from fairage.fairness.intervals import PersonBootstrap
from fairage.fairness.results import fairness_results
from fairage.fairness.table import fairness_table, headline, rows_where
from fairage.fairness.wording import findings
from tasks.tracking import group_metrics


def share(values, people=None):
    rows = pd.DataFrame(
        {"value": values, "person": range(len(values)) if people is None else people}
    )
    return PersonBootstrap(rows["person"]).means(rows, [], ends=(0, 1)).iloc[0]


@pytest.mark.parametrize(("hits", "count"), [(7, 40), (0, 25), (1, 1)])
def test_a_share_gets_jeffreys_interval(hits, count):
    found = share([1.0] * hits + [0.0] * (count - hits))
    low, high = stats.beta(hits + 0.5, count - hits + 0.5).interval(0.95)
    assert found["value"] == pytest.approx(hits / count)
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.025)


def test_more_images_of_the_same_people_add_no_certainty():
    values = [1.0] * 10 + [0.0] * 30
    once, five_times = share(values), share(values * 5, people=list(range(40)) * 5)
    assert (five_times["n"], five_times["people"]) == (200, 40)
    assert five_times[["low", "high"]].tolist() == pytest.approx(once[["low", "high"]].tolist())


def test_intervals_cover_the_truth_when_a_persons_images_go_together():
    random, covered = np.random.default_rng(0), 0
    people = pd.Series(np.repeat(np.arange(80), 5))
    bootstrap = PersonBootstrap(people)
    for _ in range(1000):
        values = random.random(400) < random.beta(1, 4, 80)[people]
        found = bootstrap.means(pd.DataFrame({"value": values, "person": people}), [], (0, 1))
        covered += found["low"][0] <= 0.2 <= found["high"][0]
    assert 0.93 <= covered / 1000 <= 0.97


def test_intervals_cover_the_truth_when_unequal_groups_weigh_the_same():
    random, covered = np.random.default_rng(0), 0
    sizes, shares = [60, 60, 60, 15], np.array([0.05, 0.1, 0.1, 0.3])
    rows = pd.DataFrame({"race": np.repeat(range(4), sizes), "person": range(sum(sizes))})
    bootstrap = PersonBootstrap(rows["person"])
    for _ in range(1000):
        rows["value"] = random.random(len(rows)) < shares[rows["race"]]
        found = bootstrap.means(rows, [], (0, 1), equal_over=["race"])
        covered += found["low"][0] <= shares.mean() <= found["high"][0]
    assert 0.93 <= covered / 1000 <= 0.97


# race, the judge on the source, on baseline's output (None: no face), on fair's output
CASES = [
    ("black", "black", "white", "black"),
    ("black", "black", "black", "black"),
    ("black", "black", "indian", "black"),
    ("black", "black", "black", "black"),
    ("black", "black", None, "black"),
    ("black", "indian", "white", "white"),
    ("asian", "asian", "white", "asian"),
    ("white", "white", "asian", "white"),
]


@pytest.fixture(scope="module")
def table():
    cases = pd.DataFrame(CASES, columns=["race", "source_judged_race", "baseline", "fair"])
    common = cases.assign(
        source=cases.index, person=cases.index.astype(str), gender="male", judge="built-in",
        judged_gender="male", source_judged_gender="male", age=30, skin_tone=20.0,
    )  # fmt: skip
    real = common.assign(
        judged_race=cases["source_judged_race"], judged_age=33.0, age_band="30-39",
        face_found=True, seen_in_training=False,
    )  # fmt: skip
    arms = {
        arm: common.assign(
            judged_race=cases[arm], face_found=cases[arm].notna(), target_age=60, judged_age=age,
            source_face_found=True, source_seen_in_training=False, source_skin_tone=15.0,
        )
        for arm, age in (("baseline", 56.0), ("fair", 65.0))
    }  # fmt: skip
    return fairness_table(arms, real)


def test_headline_figures_match_a_count_by_hand(table):
    assert headline(table)["baseline"] == pytest.approx(
        {
            "judge": "built-in",
            "drift_to_white": (1 / 4 + 1) / 2,
            "race_drift": (2 / 4 + 1) / 2,
            "race_drift_bound": (3 / 5 + 1) / 2,
            "race_drift_all_sources": (3 / 5 + 1) / 2,
            "drift_from_white": 1,
            "gender_drift": 0,
            "age_mae": 4,
            "skin_tone_shift": 5,
            "no_face": 1 / 8,
            "left_out": 1 / 8,
            "seen_in_training": 0,
        }
    )


def test_differences_use_only_the_pairs_that_both_arms_have(table):
    overall = rows_where(table, kind="difference", by="overall").set_index("metric")
    assert overall.loc["drift_to_white", ["value", "n"]].tolist() == [-0.625, 5]
    assert overall.loc["age_mae", ["value", "n"]].tolist() == [1, 7]


def test_the_judges_own_error_stands_beside_its_verdicts(table):
    black = rows_where(table, kind="judge", by="race", race="black").set_index("metric")["value"]
    assert black[["race_error", "age_mae"]].tolist() == pytest.approx([1 / 6, 3])


def test_empty_groups_are_listed_and_tiny_ones_are_uncertain(table):
    drift = rows_where(table, arm="fair", kind="arm", metric="race_drift", by="race x gender")
    drift = drift.set_index(["race", "gender"])
    assert len(drift) == 10
    assert drift.loc[("indian", "female"), "n"] == 0
    assert np.isnan(drift.loc[("indian", "female"), "value"])
    assert drift.loc[("asian", "male"), "high"] > 0.7
    assert "cannot be told from baseline" in findings(table)[1]


def test_no_group_is_named_as_the_worst_where_none_drifts(table):
    assert "change race most" in findings(table)[2]
    assert findings(table.assign(value=0.0))[2].startswith("No face")


def test_mlflow_keys_are_safe_and_do_not_collide(table):
    for rows in (rows_where(table, arm="fair"), rows_where(table, kind="judge")):
        metrics = group_metrics(rows, "built-in")
        assert sum(key.startswith("n/") for key in metrics) == len(rows)
        assert pd.Index(metrics).str.fullmatch(r"[\w/-]+").all()
        assert np.isfinite(list(metrics.values())).all()


def test_group_figures_agree_with_fairlearn_and_agreement_with_scikit_learn():
    random, count = np.random.default_rng(0), 300
    people = pd.DataFrame(
        {
            "race": random.choice(["white", "black", "asian"], count),
            "gender": random.choice(["male", "female"], count),
            "target_age": random.choice([60, 70], count),
        }
    ).assign(
        source=range(count), person=np.arange(count).astype(str), age=30, age_band="30-39",
        face_found=True, seen_in_training=False, skin_tone=0.0,
        source_face_found=True, source_seen_in_training=False, source_skin_tone=0.0,
    )  # fmt: skip
    first, second = (
        people.assign(
            judge=judge,
            source_judged_race=people["race"],
            source_judged_gender=people["gender"],
            judged_gender=people["gender"],
            judged_race=people["race"].mask(random.random(count) < 0.3, "indian"),
            judged_age=random.normal(60, 8, count),
        )
        for judge in ("first", "second")
    )
    both = pd.concat([first, second], ignore_index=True)
    results = fairness_results({"model": both}, both)
    cases = {
        "race_drift": (zero_one_loss, first["race"], first["judged_race"]),
        "age_mae": (mean_absolute_error, first["target_age"], first["judged_age"]),
    }
    for metric, (function, truth, verdicts) in cases.items():
        for by in (["race"], ["race", "gender"], ["race", "target_age"]):
            theirs = MetricFrame(
                metrics=function, y_true=truth, y_pred=verdicts, sensitive_features=first[by]
            )
            wanted = {"judge": "first", "metric": metric, "by": " x ".join(by)}
            groups = rows_where(results.groups, kind="arm", **wanted).set_index(by)["value"]
            assert groups.dropna().to_dict() == pytest.approx(theirs.by_group.to_dict())
            apart = rows_where(results.disparities, **wanted)
            expected = [theirs.group_max(), theirs.difference(), theirs.ratio()]
            assert apart["value"].tolist() == pytest.approx(expected)
            assert (apart["low"] < apart["high"]).all()
    race, age = theirs.by_group.idxmax()
    assert set(apart["group"]) == {f"{race}, to {age}"}
    kappa = rows_where(results.agreement, attribute="race")["kappa"].item()
    assert kappa == pytest.approx(cohen_kappa_score(first["judged_race"], second["judged_race"]))


def test_paired_differences_cover_the_truth():
    random, covered = np.random.default_rng(0), 0
    people = pd.Series(np.repeat(np.arange(80), 5))
    bootstrap = PersonBootstrap(people)
    for _ in range(1000):
        chances, luck = random.beta(2, 4, 80)[people], random.random((2, 400))
        change = 1.0 * (luck[0] < chances / 2) - (luck[1] < chances)
        found = bootstrap.means(pd.DataFrame({"value": change, "person": people}), [], (-1, 1))
        covered += found["low"][0] <= -1 / 6 <= found["high"][0]
    assert 0.93 <= covered / 1000 <= 0.97
