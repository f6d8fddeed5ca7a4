from dataclasses import replace

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from fairage.core.device import mixed_precision
from fairage.core.errors import FairageError
from fairage.models.classifier import Verdict
from fairage.pretrain.classifier import training_share
from fairage.train.losses import Seen, race_loss, sam_losses
from fairage.train.recipe import ArmSettings, SamRecipe
from fairage.training import loop
from fairage.training.batches import Sampler
from tasks.resume import checkpoint_for
from tests import tiny
from tests.jobs import JOBS

ARM = ArmSettings(data="real", race_weight=0.0, carry_detail=False)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    return tmp_path / "checkpoint.safetensors"


def gradients(faces, parts, race_weight, only=None):
    recipe = SamRecipe(faces, parts, tiny.TRAIN, replace(ARM, race_weight=race_weight))
    recipe.to(parts.generator.latent_avg.device)
    # The head starts at zero, which would hide the trunk from every loss.
    torch.nn.init.normal_(recipe.sam.encoder.age_head.output.weight, std=0.1)
    losses = recipe.losses(4, 0.0)
    (losses[only] if only else sum(losses.values())).backward()
    return {name: w.grad for name, w in recipe.named_parameters() if w.grad is not None}


def test_the_race_term_changes_the_gradient_in_proportion_to_its_weight(faces, parts):
    none, again, some, double = (
        torch.cat([g.flatten() for g in gradients(faces, parts, weight).values()])
        for weight in (0.0, 0.0, 5.0, 10.0)
    )
    torch.testing.assert_close(none, again)
    assert (some - none).norm() > 0.01 * none.norm()
    assert (double - none).norm() / (some - none).norm() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("term", ["race", *vars(tiny.WEIGHTS)])
def test_each_term_reaches_the_age_encoder_and_nothing_frozen(faces, parts, term):
    reached = gradients(faces, parts, 1.0, only=term)
    assert reached["sam.encoder.input_layer.0.weight"].abs().sum() > 0
    assert all(name.startswith("sam.encoder.") for name in reached)


def test_training_runs_in_float32_on_a_cpu_without_bfloat16(faces, checkpoint, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    with mixed_precision(torch.device("cpu")):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
    for name, job in JOBS.items():
        assert job(faces, checkpoint.with_name(name))[1][-1]["step"] == tiny.SCHEDULE.steps


def verdict(age_years=30, race=(0.2, 0.2, 0.2, 0.2, 0.2)):
    age_logits = torch.eye(101)[[age_years]] * 100
    return Verdict(torch.tensor([race]).log(), torch.zeros(1, 2), age_logits, torch.zeros(1, 1))


def test_losses_on_numbers_that_can_be_checked_by_hand():
    east, north = (torch.eye(2)[axis].expand(1, 8, 8, 2) for axis in (0, 1))
    source = Seen(torch.zeros(1, 3, 8, 8), [east, east], verdict(20))
    output = Seen(torch.full((1, 3, 8, 8), 0.5), [north, north], verdict(60))
    losses = sam_losses(output, source, torch.ones(1, 4, 9), torch.tensor([70.0]), tiny.WEIGHTS)
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "pixel": 0.25 * 0.25,
            "pixel_crop": 0.25,
            "perceptual": 0.1 * 2,
            "perceptual_crop": 0.6 * 2,
            "identity": 0.1 * 0.75,  # 50 years apart
            "w_norm": 0.005 * 6,
            "aging": 5 * 0.1**2,
        }
    )


def test_the_race_loss_does_not_reward_caricature():
    source = verdict(race=(0.1, 0.6, 0.1, 0.1, 0.1))
    assert race_loss(source, source) == pytest.approx(0, abs=1e-6)
    assert race_loss(verdict(race=(0.01, 0.96, 0.01, 0.01, 0.01)), source) > 0.1


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels are not bit-reproducible")
@pytest.mark.parametrize("job", JOBS)
def test_resuming_equals_an_uninterrupted_run(job, faces, checkpoint, monkeypatch):
    whole, whole_curves = JOBS[job](faces, checkpoint.with_name("whole"))
    rate_factor, steps_run = loop._rate_factor, []

    def interrupt_once(step, steps):
        if step == 4 and 4 not in steps_run:
            steps_run.append(step)
            raise KeyboardInterrupt
        steps_run.append(step)
        return rate_factor(step, steps)

    monkeypatch.setattr(loop, "_rate_factor", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        JOBS[job](faces, checkpoint)
    resumed, curves = JOBS[job](faces, checkpoint)
    assert steps_run == sorted(steps_run), "it started afresh"
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), atol=0, rtol=0)
    assert curves == whole_curves


def test_only_the_same_settings_and_data_find_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = tmp_path / "data"

    def path_for(schedule, content):
        data.write_text(content)
        with checkpoint_for("arm", schedule, [data]) as path:
            return path

    first = path_for(tiny.SCHEDULE, "faces")
    assert path_for(tiny.SCHEDULE, "faces") == first
    assert path_for(replace(tiny.SCHEDULE, learning_rate=0.1), "faces") != first
    assert path_for(tiny.SCHEDULE, "more faces") != first


class Diverging(loop.Recipe):
    def __init__(self, from_progress):
        super().__init__()
        self.line, self.from_progress = torch.nn.Linear(1, 1), from_progress

    def losses(self, batch_size, progress):
        factor = torch.nan if progress >= self.from_progress else 1.0
        return {"fit": parameters_to_vector(self.parameters()).square().sum() * factor}


def test_a_nan_names_its_step_and_keeps_the_last_good_checkpoint(checkpoint):
    schedule = replace(tiny.SCHEDULE, steps=400)
    with pytest.raises(FairageError, match="the fit loss was not finite at step 204"):
        loop.train(Diverging(from_progress=203 / 400), schedule, checkpoint, "line")
    recovered = Diverging(from_progress=1)
    assert loop.train(recovered, schedule, checkpoint, "line")[-1]["step"] == 400
    assert recovered.line.weight.isfinite().all()


def test_teacher_and_judge_share_no_person(faces):
    teacher, judge = (set(training_share(faces, r).table["person"]) for r in ("teacher", "judge"))
    assert teacher and judge and not teacher & judge
    assert teacher | judge == set(faces.split("train").table["person"])


def test_a_balanced_sampler_draws_groups_equally(faces):
    training = faces.split("train")
    training.table["race"] = ["black"] * 10 + ["white"] * (len(training) - 10)
    torch.manual_seed(0)
    drawn = Sampler(training, balance_by=["race"], full_cell=5).draw(2000).race
    assert (drawn == 1).float().mean().item() == pytest.approx(0.5, abs=0.04)
