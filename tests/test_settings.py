import shutil

import pandas as pd
import pytest
import yaml
from dvc.utils.hydra import apply_overrides

from fairage.core.errors import FairageError
from tasks import stage
from tasks.check import check_files, check_settings, judges_that_taught
from tests.tiny import ROOT


@pytest.fixture
def params(monkeypatch):
    monkeypatch.chdir(ROOT)
    stage.params.cache_clear()
    stage.params()["preset"] = "demo"
    yield stage.params()
    stage.params.cache_clear()


def test_every_preset_is_valid_and_deepface_judges_where_it_can(params):
    for name, preset in params["presets"].items():
        params["preset"] = name
        check_settings()
        assert preset["evaluate"]["deepface"] == (name in ("cpu", "gpu", "finetune"))


def test_an_experiment_sets_the_keys_that_it_names_and_no_others(tmp_path):
    file = shutil.copy(ROOT / "params.yaml", tmp_path)

    def values():
        return pd.json_normalize(yaml.safe_load((tmp_path / "params.yaml").read_bytes())).loc[0]

    expected = values().to_dict()
    for start in (0, 1):  # the second round reads the file as DVC wrote it
        wanted = {key: place for place, key in enumerate(list(expected)[start::2], 1000)}
        apply_overrides(file, [f"{key}={value}" for key, value in wanted.items()])
        expected |= wanted
        assert values().to_dict() == expected


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("preset", "cpuu", "no presets.cpuu"),
        ("sorce", "faces", "Unknown key 'sorce'"),
        ("presets.demo.trian", {}, "Unknown key 'trian'"),
        ("presets.demo.train.schedule.step", 5, "train.schedule.step: Unknown key"),
        ("presets.demo.train.schedule.steps", 0, "steps must be above 0"),
        ("presets.demo.lifespan.ages", [5, 500], "from 0 to 100"),
        ("presets.demo.ingest.size", 128, "not trained at ingest's size"),
        ("presets.demo.pretrain.judge.file", "gone.safetensors", "gone.safetensors is missing"),
        ("presets.demo.pretrain.judge.sha256", "abc", "not the one in params.yaml"),
        ("arms.fair.race_weight", "high", "fair.race_weight"),
        ("arms.fair.weights", {"ageing": 1}, "no loss named ageing"),
        ("presets.demo.train.teachers", {"race": ["dex"]}, "teachers of race must be"),
        ("presets.demo.ingest.own_races", True, "must be trained or adapted"),
        ("preset", "official", "stylegan2-ffhq-config-f.pt is missing"),
        ("presets.demo.report", {"limits": {"drift": 20}}, "a fraction from 0 to 1"),
        ("presets.demo.report", {"limits": {"models": ["fiar"]}}, "'fiar', which is no arm"),
        ("arms.baseline.learn_blend", True, "needs carry_detail"),
        ("arms.fair.race_weight", -1, "must be 0 or more"),
    ],
)
def test_a_bad_setting_is_named(params, key, value, message):
    *path, last = key.split(".")
    (stage.raw_setting(".".join(path)) if path else params)[last] = value
    with pytest.raises(FairageError, match=message):
        check_settings()
        check_files()


def test_the_teacher_cannot_be_the_judge(params):
    pretrain = params["presets"]["demo"]["pretrain"]
    pretrain["judge"] = pretrain["teacher"]
    with pytest.raises(FairageError, match="must differ"):
        check_files()


def test_deepface_is_marked_where_it_taught_and_a_study_refuses_that(params):
    params["preset"] = "official"
    params["presets"]["official"]["evaluate"]["deepface"] = True
    check_settings()
    assert judges_that_taught() == {"baseline": [], "fair": ["deepface"]}
    params["presets"]["official"]["study"] = params["presets"]["study"]["study"]
    with pytest.raises(FairageError, match="both teach and judge"):
        check_settings()
