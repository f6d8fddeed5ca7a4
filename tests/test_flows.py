"""The flows' own logic. test_team.py runs them."""

import pytest
import yaml

from fairage.core.errors import FairageError
from flows.changes import RACE_WEIGHT, STEPS, changed
from flows.stages import stage_graph
from tasks.reporting import markdown_text
from tests.tiny import ROOT

PARAMS = yaml.safe_load((ROOT / "params.yaml").read_text())


def test_a_change_reaches_the_chosen_preset_and_nothing_that_shares_its_anchor():
    own = changed(PARAMS, {"preset": "cpu", STEPS: 7, "train.weights.aging": 1, RACE_WEIGHT: 3})
    assert own["presets"]["cpu"]["train"]["schedule"]["steps"] == 7
    assert own["presets"]["cpu"]["train"]["weights"]["aging"] == 1
    assert own["arms"]["fair"]["race_weight"] == 3
    for params in (own, PARAMS):
        assert params["presets"]["demo"]["train"]["weights"]["aging"] == 12
        assert params["presets"]["study"]["study"]["arms"]["fair"]["race_weight"] != 3


def test_a_key_survives_a_change_of_its_whole_section_in_either_order():
    wanted = {STEPS: 7, "train.schedule": {"steps": 1, "seed": 5}}
    for order in (wanted, dict(reversed(wanted.items()))):
        schedule = changed(PARAMS, order)["presets"]["demo"]["train"]["schedule"]
        assert schedule == {"steps": 7, "seed": 5}
    assert wanted["train.schedule"]["steps"] == 1


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [
        ({"preset": "tpu"}, "no preset 'tpu'"),
        ({"arms.a b.data": "real"}, "no dotted key"),
        ({"source.deeper": 1}, "has no keys"),
    ],
)
def test_a_change_that_cannot_be_made_is_named(wanted, cause):
    with pytest.raises(FairageError, match=cause):
        changed(PARAMS, wanted)


def test_a_part_has_what_it_needs_in_order_and_no_more():
    assert list(stage_graph(ROOT, ("profile",))) == ["check", "ingest", "profile"]
    order = list(graph := stage_graph(ROOT, ("lifespan",)))
    assert {"train@fair", "train@baseline"} < set(order) and "judge_sources" not in order
    assert all(order.index(x) < order.index(name) for name in graph for x in graph[name])


def test_a_groups_name_cannot_become_a_link_or_a_picture():
    assert markdown_text("![x](http://a) <b>") == r"!\[x\](http\://a) \<b\>"
