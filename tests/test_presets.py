"""The presets `finetune`, `official`, `study` and `balance_study`, tiny, through their stages."""

import json
from dataclasses import asdict

import pandas as pd
import pytest

from fairage.core.labels import GENDERS
from fairage.core.parquet import read_table
from fairage.core.tensors import read_tensors
from fairage.models import official
from tests import stand_ins, tiny
from tests.workspaces import (
    forked,
    new_workspace,
    stages_run,
    tiny_params,
    write_faces,
    write_params,
)


def test_finetune_learns_the_users_own_groups_from_a_few_faces(tmp_path):
    params, preset = tiny_params("finetune")
    del params["arms"]["baseline"]
    preset["pretrain"]["mapping"] = asdict(tiny.SCHEDULE)
    for role in ("teacher", "selector", "judge"):
        preset["pretrain"][role]["schedule"] = asdict(tiny.SCHEDULE)
    workspace = new_workspace(tmp_path, params)
    write_faces(workspace, 30)
    rows = [(f.name, *map(int, f.name.split("_")[:3])) for f in (workspace / "faces").iterdir()]
    groups = ("Pākehā & co", "Black", "Māori", "Māori", "Māori")
    table = pd.DataFrame([(f, age, GENDERS[g], groups[r]) for f, age, g, r in rows])
    table.to_csv(workspace / "faces/labels.csv", header=["file", "age", "sex", "race"], index=False)
    forked(workspace, "record")

    own = ["black", "māori", "pākehā & co"]
    for part in ("generator", "teacher", "judge"):
        assert (
            read_tensors(workspace / f"artifacts/frozen/{part}.safetensors")[1]["shape"]["races"]
            == own
        )
    assert read_tensors(workspace / "artifacts/frozen/judge.safetensors")[1]["training_hashes"]
    figures = read_table(workspace / "artifacts/fairness/groups.parquet")
    assert figures["race"].dropna().unique().tolist() == own
    metrics = json.loads((workspace / "reports/metrics.json").read_text())["fair"]
    assert "age_mae" in metrics and "drift_to_white" not in metrics  # no group is called white


def test_official_trains_from_scratch_and_fine_tunes(tmp_path, deepface_folder):
    stand_ins.write_deepface(deepface_folder, ["race_model_single_batch"])
    params, preset = tiny_params("official")
    params["arms"] = {"fair": params["arms"]["fair"] | {"preserve": {"expression": 1}}}
    preset["ingest"]["size"] = stand_ins.ENCODER.size
    preset["train"]["schedule"] |= {"steps": 1, "batch_size": 2, "learning_rate": 1e-6}
    workspace = new_workspace(tmp_path, params)
    write_faces(workspace, 30)
    stand_ins.write_official(workspace / "pretrained")

    def trained():
        return read_tensors(workspace / "artifacts/train/fair.safetensors")

    forked(workspace, "record")
    weights, about = trained()
    assert all(
        about["curves"][0][f"loss/{term}"] > 0 for term in ("identity", "perceptual", "aging")
    )
    assert {"loss/race", "loss/expression"} < set(about["curves"][0])
    assert read_table(workspace / "artifacts/judged_sources.parquet")["face_found"].mean() > 0.8
    key = "body.1.res_layer.1.weight"
    arcface = official.load_arcface(workspace / "pretrained/model_ir_se50.pth")
    assert (weights[key] - arcface.state_dict()[key].cpu()).abs().max() < 1e-3

    preset["train"]["files"]["start_from"] = {"file": "pretrained/sam_ffhq_aging.pt"}
    write_params(workspace, params)
    forked(workspace, "train@fair", alone=True)
    sam = official.load_sam(workspace / "pretrained/sam_ffhq_aging.pt")
    assert 0 < (trained()[0][key] - sam.encoder.state_dict()[key].cpu()).abs().max() < 1e-3


def test_a_study_pools_its_seeds_and_redoes_only_the_runs_that_changed(tmp_path):
    from mlflow import MlflowClient

    params, preset = tiny_params("study")
    study = preset["study"]
    study |= {
        "seeds": [0, 1],
        "sweep": {"published": [15]},
        "truncations": [1, 0.1],
        "generated_faces": 40,
    }
    for name in ("balanced", "both", "race_and_gender"):
        del study["arms"][name]
    preset["train"]["schedule"]["steps"] = 2
    workspace = new_workspace(tmp_path, params)
    write_faces(workspace, 15)
    assert not {"train@fair", "report"} & stages_run(forked(workspace, "study"))

    folder = workspace / "artifacts/study"
    query = "kind == 'arm' and metric == 'age_mae' and by == 'overall'"
    pooled = read_table(folder / "results/groups.parquet").query(query).set_index("arm")
    by_hand = pd.concat(read_table(folder / f"runs/fair-{seed}.parquet") for seed in (0, 1))
    errors = (by_hand["judged_age"] - by_hand["target_age"])[by_hand["source_face_found"]].abs()
    assert pooled.loc["fair", "value"] == pytest.approx(errors.mean())
    assert (
        errors.groupby(by_hand["seed"][by_hand["source_face_found"]].to_numpy()).mean().nunique()
        == 2
    )
    assert pooled.loc["published_15", "people"] == pooled.loc["fair", "people"]
    assert "| age_mae, fair | " in (folder / "results/results.md").read_text("utf-8")
    client = MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("fairage").experiment_id])
    logged = {entry.info.run_name: entry.data.metrics.get("age_mae") for entry in runs}
    assert logged == {"race-loss study": None, **pooled["value"]}

    def written():
        return {file.stem: file.stat().st_mtime_ns for file in folder.glob("runs/*.parquet")}

    before = written()
    (folder / "runs/fair-1.parquet").unlink()
    study["sweep"] = {"published": [1]}
    write_params(workspace, params)
    forked(workspace, "study_runs", alone=True)
    after = written()
    assert {run for run in after if after[run] != before.get(run)} == {"fair-1", "published_1-0"}
    assert "published_15-0" not in after


def test_the_balancing_study_trains_its_own_models_and_redoes_only_what_changed(tmp_path):
    from mlflow import MlflowClient

    params, preset = tiny_params("balance_study")
    study, schedule = preset["balance_study"], asdict(tiny.SCHEDULE) | {"steps": 3}
    skewed = {"white": {"male": 20, "female": 20}, "black": {"male": 4, "female": 2}}
    study |= {"split": {"test": 6, "validation": 2, "skewed": skewed}, "faces_per_cell": 22}
    study |= {"seeds": [0, 1], "schedule": schedule, "shipped_models": True}
    models = study["models"]["skewed"] | dict.fromkeys(("mapping", "gan", "vae"), schedule)
    models["teacher"] = {"architecture": "plain", "schedule": schedule}
    models["autoencoder"] |= {"encoder": asdict(tiny.TRUNK), "schedule": schedule}
    models["autoencoder"]["generator"] = asdict(tiny.GENERATOR) | {"channels": [24, 24, 8, 8, 8]}
    study["models"] = {"skewed": models}
    workspace = new_workspace(tmp_path, params)
    write_faces(workspace, 5)
    assert "train@fair" not in stages_run(forked(workspace, "balance_study"))

    folder = workspace / "artifacts/balance_study"
    scores = read_table(folder / "results/scores.parquet")
    means = scores[scores["against"].isna() & (scores["metric"] == "mean")].set_index("arm")
    assert {"db_vae", "gan@skewed", "vae@skewed", "relabelled@shipped"} < set(means.index)
    assert set(means["people"]) == {24}
    client = MlflowClient(f"sqlite:///{workspace / 'mlflow.db'}")
    runs = client.search_runs([client.get_experiment_by_name("fairage").experiment_id])
    logged = {entry.info.run_name: entry.data.metrics.get("mean") for entry in runs}
    assert logged == {"balancing study": None, **means["value"]}
    page = (folder / "results/report.html").read_text("utf-8")
    assert ">Copies<" in page

    def written():
        return {
            file.parent.name: file.stat().st_mtime_ns for file in folder.glob("runs/*/done.json")
        }

    before = written()
    study |= {"target": "race", "methods": ["skewed", "stylegan"]}
    write_params(workspace, params)
    forked(workspace, "balance_study", alone=True)
    kept = [name.split("-")[0] for name, time in written().items() if before.get(name) == time]
    assert kept == ["models@skewed"] and len(written()) == 4
