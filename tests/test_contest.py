"""The balancing study's split, methods and figures."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from fairlearn.metrics import equalized_odds_difference

from fairage.contest.arms import contestant, guesses, lacking, training_faces
from fairage.contest.models import seen_by
from fairage.contest.network import DRO_STEP, DbVae, GroupDro, rarity
from fairage.contest.quality import quality_table
from fairage.contest.scores import score_table
from fairage.contest.settings import Arm, ContestSettings
from fairage.contest.split import ContestSplit, contest_split
from fairage.contest.steering import age_mix_factors
from fairage.core.errors import FairageError
from fairage.core.labels import GENDERS, RACES
from fairage.data.faces import Faces
from fairage.evaluate.judges import BuiltInJudge
from fairage.models.vae import sampled_latents
from tests import tiny

SPLIT = ContestSplit(
    test=8,
    validation=3,
    skewed={"white": {"male": 12, "female": 9}, "black": {"male": 4, "female": 2}},
)
SETTINGS = ContestSettings(split=SPLIT, faces_per_cell=20, seeds=(0, 1), schedule=tiny.SCHEDULE)


@pytest.fixture(scope="module")
def people():
    """The first hundred faces are fifty people, two photos each."""
    faces = tiny.labelled_faces(500)
    shared = ["person", "race", "gender"]
    faces.table.loc[50:99, shared] = faces.table.loc[:49, shared].to_numpy()
    return Faces(faces.table.assign(copy_group=faces.table["sha256"]), faces.pixels)


@pytest.fixture(scope="module")
def split(people):
    return Faces(contest_split(people.table, SPLIT, False), people.pixels)


def test_the_split_has_its_counts_and_keeps_each_person_on_one_side(split):
    table = split.table[split.table["split"] != "unused"]
    counts = pd.crosstab([table["race"], table["gender"]], table["split"])
    assert counts["test"].tolist() == [8] * 4 and counts["validation"].tolist() == [3] * 4
    assert table[table["skewed"]].groupby(["race", "gender"]).size().to_dict() == SPLIT.counts
    assert table.groupby("person")["split"].nunique().max() == 1
    assert table[table["split"] == "test"]["person"].is_unique
    assert set(seen_by(split, "whole").table["split"]) == {"train", "validation"}
    assert len(seen_by(split, "skewed").split("train")) == 27


def test_no_one_whom_a_model_saw_is_tested_and_too_few_people_are_refused(people, split):
    seen = split.table["split"] == "test"
    again = contest_split(people.table, SPLIT, seen)
    assert not set(again[again["split"] == "test"]["person"]) & set(again[seen]["person"])
    with pytest.raises(FairageError, match="needs 303 people of white male"):
        contest_split(people.table, replace(SPLIT, test=300), False)


def test_real_top_up_holds_the_skewed_set_and_says_where_it_runs_out(split, tmp_path):
    settings = replace(SETTINGS, faces_per_cell=40)
    topped = training_faces(split, Arm("real_top_up"), settings, tmp_path).table
    assert topped["skewed"].sum() == 27
    for cell in lacking(split, settings).itertuples():
        own = topped.query("race == @cell.race & gender == @cell.gender")
        assert len(own) == min(cell.real, 40)


def test_a_classifier_learns_a_plain_sign_of_gender(split, tmp_path):
    pixels = split.pixels.copy()
    pixels[split.table["gender"] == "female", :12] = 255
    faces = Faces(split.table, pixels)
    settings = replace(
        SETTINGS, seeds=(0,), schedule=replace(tiny.SCHEDULE, steps=40, batch_size=16)
    )
    for method in ("skewed", "group_dro", "db_vae", "levelled"):
        rows = guesses(faces, faces.split("train"), Arm(method), settings, tmp_path)
        assert (rows["guess"] == rows["answer"]).mean() > 0.9


def test_group_dro_by_hand(split):
    recipe = GroupDro(split.split("train"), split.split("validation"), "gender", True, False)
    device = recipe.sampler.pixels.device
    batch = recipe.sampler.draw(3)._replace(
        race=torch.tensor([0, 0, 1], device=device), gender=torch.tensor([0, 0, 1], device=device)
    )
    loss = recipe.terms(torch.tensor([10.0, 30, 90], device=device), batch, None)["class"]
    weights = np.exp(DRO_STEP * np.array([20, 0, 0, 90]))  # the six other groups have no faces
    assert loss.item() == pytest.approx((20 * weights[0] + 90 * weights[3]) / weights.sum())


def test_the_age_mix_by_hand():
    def table(bands):
        return pd.DataFrame({"race": "asian", "gender": "male", "age_band": bands})

    training, real = table(["0-2", *["20-29"] * 8, "70+"]), table(["0-2", *["20-29"] * 3])
    factors = age_mix_factors(training, real, ["race", "gender"])
    assert factors == pytest.approx([0.25 / 0.1, *[0.75 / 0.8] * 8, 0.2])
    assert age_mix_factors(training, table(["0-2"]), ["race", "gender"])[0] == 6
    assert set(age_mix_factors(training[:9], real, ["race", "gender", "age_band"])) == {1}


def test_guides_are_neither_tested_nor_trained_on_and_keep_to_their_setting(split):
    skewed = split.select(split.table["skewed"])
    whole, narrow = (
        contestant(split, skewed, Arm("relabelled_levelled", seen), "gender").guides.table
        for seen in ("whole", "skewed")
    )
    assert set(narrow["split"]) == {"validation"}
    assert set(whole["split"]) == {"validation", "train"} and whole["person"].is_unique
    assert not whole["person"].isin(skewed.table["person"]).any()


def test_levelling_by_hand(split, monkeypatch):
    """The network is sure of every guide, and wrong about black women alone."""
    skewed = split.select(split.table["skewed"])
    recipe = contestant(split, skewed, Arm("levelled"), "gender")
    guides, start = recipe.guides.table, recipe.chances.clone()
    says_woman = (guides["gender"] == "female") & (guides["race"] == "white")
    logits = 50.0 * torch.eye(2)[says_woman.astype(int).tolist()]
    monkeypatch.setattr(recipe, "outputs", lambda *_: logits)
    recipe.respond_to(None)
    factors = pd.Series((recipe.sampler.weights / start).log().cpu())
    found = factors.groupby([skewed.table["race"], skewed.table["gender"]]).mean()
    # The races score 0.5 and 1. Black women's step, 1.5 + 1.5, is cut to the limit.
    assert found.tolist() == pytest.approx([1.5, 0, -1.5, -1.5], abs=1e-5)


def test_db_vae_draws_rare_faces_more_and_each_class_equally(split):
    means = np.zeros((10, 2), np.float32)
    means[0, 0], means[5:, 1] = 1, 1
    assert rarity(means) == pytest.approx(np.array([0.5] + [0.1] * 9) / 1.4, abs=1e-3)
    training = split.split("train")
    recipe = DbVae(training, split.split("validation"), "gender", False, False)
    recipe.to(recipe.chances.device).prepare(0, 8)
    chances = pd.Series(recipe.sampler.weights.cpu())
    assert chances.groupby(training.table["gender"]).sum().tolist() == pytest.approx([1, 1])
    assert chances.max() > 2 * chances.min()


def test_a_huge_log_variance_is_bounded():
    assert all(
        x.isfinite().all() for x in sampled_latents(torch.zeros(2, 3), torch.full((2, 3), 100.0))
    )


def simulated(random, accuracies, seeds=3, people=150):
    """Guesses of arms that differ only on black women, and share the luck of each test face."""
    cells = pd.MultiIndex.from_product(
        [RACES[:2], GENDERS, range(people)], names=["race", "gender", "n"]
    )
    rows = cells.to_frame(index=False).assign(age_band="20-29")
    rows = rows.assign(person=rows.index, answer=rows["gender"])
    wrong, ease = (
        rows["gender"].map(dict(zip(GENDERS, GENDERS[::-1], strict=True))),
        random.random(len(rows)),
    )
    parts = []
    for seed in range(seeds):
        luck = np.where(random.random(len(rows)) < 0.7, ease, random.random(len(rows)))
        for arm, accuracy in accuracies.items():
            right = luck < np.where(
                (rows["race"] == "black") & (rows["gender"] == "female"), accuracy, 0.9
            )
            parts.append(rows.assign(arm=arm, seed=seed, guess=rows["answer"].where(right, wrong)))
    return pd.concat(parts, ignore_index=True)


def test_the_figures_against_pandas_and_fairlearn():
    rows = simulated(np.random.default_rng(0), {"skewed": 0.6, "better": 0.8})
    table = score_table(rows, "gender")
    own = rows[rows["arm"] == "better"]
    accuracy = (
        (own["guess"] == own["answer"]).groupby([own["seed"], own["race"], own["gender"]]).mean()
    )
    gaps = [
        equalized_odds_difference(
            r["answer"] == "male", r["guess"] == "male", sensitive_features=r["race"]
        )
        for _, r in own.groupby("seed")
    ]
    figures = (
        table[(table["arm"] == "better") & table["against"].isna()]
        .groupby("metric")["value"]
        .first()
    )
    assert figures.drop("accuracy").to_dict() == pytest.approx(
        {
            "mean": accuracy.mean(),
            "worst": accuracy.groupby("seed").min().mean(),
            "sd": accuracy.groupby("seed").std(ddof=0).mean(),
            "equalised_odds_gap": np.mean(gaps),
        }
    )


def test_paired_intervals_cover_the_true_gain_of_the_worst_subgroup():
    random, covered = np.random.default_rng(1), []
    for _ in range(30):
        table = score_table(simulated(random, {"skewed": 0.6, "better": 0.7}), "gender")
        [gain] = table.query("against == 'skewed' & metric == 'worst'").itertuples()
        covered.append(gain.low <= 0.1 <= gain.high)
        assert gain.high - gain.low < 0.15  # unpaired, it would be about 0.2
    assert np.mean(covered) >= 0.85


def test_the_check_for_copies_finds_them(split, parts):
    seen, test = split.split("train"), split.split("test")
    copies = Faces(seen.table, np.ascontiguousarray(seen.pixels[:, :, ::-1] // 2))
    copied, fresh = (
        quality_table(x, seen, test, BuiltInJudge(parts.teacher)) for x in (copies, test)
    )
    assert copied["near_copies"].sum() == len(seen) and fresh["near_copies"].sum() == 0
    assert copied["nearest"].min() > 0.99 > fresh["nearest"].max()
