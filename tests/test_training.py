from dataclasses import replace
from math import log
from statistics import NormalDist
from typing import get_args

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

from fairage.core.device import best_device, mixed_precision, to_images
from fairage.core.errors import FairageError
from fairage.core.labels import AGE_BANDS, RACES, age_band
from fairage.data.faces import Faces
from fairage.models.encoder import Encoder
from fairage.models.weights import load_model, save_model
from fairage.pretrain.classifier import ClassifierRecipe, adapt_classifier, training_share
from fairage.train.losses import Seen, sam_losses
from fairage.train.preservation import MINOR_RIVAL, Form, preservation_loss
from fairage.train.recipe import SamRecipe, train_arm
from fairage.train.settings import ArmSettings
from fairage.train.teachers import Opinion
from fairage.training import loop
from fairage.training.batches import Sampler
from fairage.training.ranger import Ranger
from tasks.resume import checkpoint_for
from tests import tiny
from tests.jobs import JOBS

ARM = ArmSettings(data="real", race_weight=0.0, carry_detail=False)


@pytest.fixture
def checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_SECONDS", 0)
    return tmp_path / "checkpoint.safetensors"


def gradients(faces, parts, race_weight, only=None, **arm):
    recipe = SamRecipe(faces, parts, tiny.TRAIN, replace(ARM, race_weight=race_weight, **arm))
    recipe.to(parts.generator.latent_avg.device)
    # The head starts at zero, which would hide the trunk from every loss.
    torch.nn.init.normal_(recipe.sam.encoder.age_head.output.weight, std=0.1)
    losses = recipe.losses(4, 0.0)
    (losses[only] if only else sum(losses.values())).backward()
    return {name: w.grad for name, w in recipe.named_parameters() if w.grad is not None}


@pytest.mark.parametrize("form", get_args(Form))
def test_the_race_term_changes_the_gradient_in_proportion_to_its_weight(faces, parts, form):
    none, again, some, double = (
        torch.cat([g.flatten() for g in gradients(faces, parts, weight, form=form).values()])
        for weight in (0.0, 0.0, 50.0, 100.0)
    )
    torch.testing.assert_close(none, again)
    assert (some - none).norm() > 0.01 * none.norm()
    assert ((double - none).norm() / (some - none).norm()).item() == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("term", ["race", "gender", *vars(tiny.WEIGHTS)])
def test_each_term_reaches_the_age_encoder_and_nothing_frozen(faces, parts, term):
    reached = gradients(faces, parts, 1.0, only=term, preserve={"gender": 1})
    assert reached["encoder.input_layer.0.weight"].abs().sum() > 0
    frozen = parts.generator, parts.encoder, parts.teacher, parts.likeness.backbone
    assert all(weight.grad is None for part in frozen for weight in part.parameters())


def test_training_runs_in_float32_on_a_cpu_without_bfloat16(faces, checkpoint, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    with mixed_precision(torch.device("cpu")):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
    for name, job in JOBS.items():
        model, _ = job(faces, checkpoint.with_name(name))
        assert parameters_to_vector(w.contiguous() for w in model.parameters()).isfinite().all()


def age(years):
    """Sure of it: every other year trails by 30 in log-odds."""
    return [Opinion("age", 30 * torch.eye(101)[[years]])]


def test_losses_on_numbers_that_can_be_checked_by_hand(parts):
    east, north = (torch.eye(2)[axis].expand(1, 8, 8, 2) for axis in (0, 1))
    source = Seen(torch.zeros(1, 3, 8, 8), [east, east], age(20))
    output = Seen(torch.full((1, 3, 8, 8), 0.5), [north, north], age(60))
    offsets, target = torch.ones(1, 4, 9), torch.tensor([70.0])
    losses = sam_losses(output, source, offsets, target, parts.likeness, tiny.WEIGHTS, "utkface")
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {
            "pixel": 0.25 * 0.25,
            "pixel_crop": 0.25,
            "perceptual": 0.1 * 2,
            "perceptual_crop": 0.6 * 2,
            "identity": 0.1 * 0.75,  # 50 years apart
            "w_norm": 0.005 * 6,
            "aging": 5 * 0.1**2,
            "aging_absolute": 0.1,
            "aging_classes": 0.5 * 30 * (1 - NormalDist(70, 4.5).pdf(60)),
            "tone": 2 * 0.25,
            "brow": 0,  # an even change is no mark
        }
    )


@pytest.mark.parametrize(("frame", "brow_row", "other_row"), [("utkface", 9, 40), ("ffhq", 24, 9)])
def test_a_mark_costs_only_between_the_brows_of_its_frame(parts, frame, brow_row, other_row):
    source = Seen(torch.zeros(1, 3, 64, 64), [torch.ones(1, 8, 8, 2)] * 2, age(20))

    def cost(row):
        marked = source._replace(images=source.images.clone())
        marked.images[..., row : row + 2, 31:33] = 1
        offsets, target = torch.zeros(1, 4, 9), torch.tensor([20.0])
        losses = sam_losses(marked, source, offsets, target, parts.likeness, tiny.WEIGHTS, frame)
        return losses["brow"].item()

    assert cost(brow_row) > 0.01 and cost(other_row) == 0


def test_the_forms_of_the_race_loss_by_hand():
    def loss(form, output, source=(0.1, 0.6, 0.1, 0.1, 0.1), label=1, lead=None):
        logits = (torch.tensor([chances]).log() for chances in (output, source))
        return preservation_loss(form, *logits, torch.tensor([label]), RACES, lead).item()

    whiter, caricature = (0.4, 0.3, 0.1, 0.1, 0.1), (0.01, 0.96, 0.01, 0.01, 0.01)
    assert loss("published", whiter) == pytest.approx(0.3**2 + 0.3**2)
    assert loss("verdict", whiter) == pytest.approx(0.1 * log(1 / 4) + 0.6 * log(2))
    assert loss("label", whiter) == pytest.approx(-log(0.3))
    gains = log(8) + 3 * MINOR_RIVAL * log(2)
    assert loss("rivals", whiter) == pytest.approx(gains)
    # Only the loss against the label pays for making a face more typical than it was.
    unchanged = (0.1, 0.6, 0.1, 0.1, 0.1)
    paying = [f for f in get_args(Form) if loss(f, caricature) < loss(f, unchanged) - 1e-6]
    assert paying == ["label"]
    short_of_lead = (1 + 3 * MINOR_RIVAL) * (2 - log(6))
    assert loss("rivals", unchanged, lead=2) == pytest.approx(short_of_lead)
    assert loss("rivals", caricature, lead=2) == loss("rivals", unchanged, lead=1) == 0


def test_a_classifier_is_excused_the_rarity_of_a_race_at_an_age(parts):
    """Here 300 faces are young and half of them black, and 100 are old and all white."""
    faces = tiny.labelled_faces(400)
    ages = np.repeat([25, 75], [300, 100])
    races = np.repeat(["black", "white"], [150, 250])
    table = faces.table.assign(age=ages, age_band=age_band(ages), race=races, split="train")
    faces = Faces(table, faces.pixels)
    odds = ClassifierRecipe(parts.teacher, faces, faces).race_odds.cpu().exp()
    young, old = (odds[AGE_BANDS.index(band), :2].tolist() for band in ("20-29", "70+"))
    assert young == pytest.approx([0.5 / 0.625, 0.5 / 0.375], rel=0.05)
    assert old == pytest.approx([1 / 0.625, 0], abs=0.05)


def test_the_guide_and_the_blender_reach_the_output(faces, tmp_path):
    sam, _ = JOBS["arm"](faces, tmp_path / "checkpoint")
    face = sam.invert(to_images(faces.pixels[:2], best_device()))
    ages = face.images.new_full((2,), 70)
    aged = sam.draw(face, sam.aged_codes(face, ages), ages)
    assert aged.blend.flow.abs().max() > 0 and aged.blend.detail.std() > 0
    misread = face._replace(reading=face.reading.roll(1, dims=1))
    assert not torch.allclose(sam.aged_codes(misread, ages), aged.codes)


def test_a_saved_arm_asked_for_more_than_it_learnt_gives_its_oldest_face(faces, parts, tmp_path):
    settings = replace(tiny.TRAIN, oldest_target=90)
    arm = replace(ARM, carry_detail=True, learn_blend=True)
    sam, _ = train_arm(faces, parts, settings, arm, tmp_path / "checkpoint")
    save_model(tmp_path / "arm", sam.encoder)
    sam.encoder = load_model(tmp_path / "arm", Encoder)
    face = sam.invert(to_images(faces.pixels[:1], best_device()))
    at = {age: sam(face, face.images.new_tensor([age]))[0] for age in (89, 90, 100)}
    assert torch.equal(at[100], at[90]) and not torch.equal(at[89], at[90])


def test_ranger_against_its_definition():
    random = np.random.default_rng(0)
    fast = slow = random.normal(size=(3, 4))
    weight = torch.nn.Parameter(torch.tensor(fast))
    optimiser, mean, square = Ranger([weight], 0.1), 0, 0
    for step in range(1, 15):
        gradient = random.normal(1, 1, (3, 4))
        weight.grad = torch.tensor(gradient.copy())
        optimiser.step()
        gradient -= gradient.mean(axis=1, keepdims=True)
        mean, square = 0.95 * mean + 0.05 * gradient, 0.999 * square + 0.001 * gradient**2
        update, decayed = mean / (1 - 0.95**step), 0.999**step
        if (length := 1999 - 2 * step * decayed / (1 - decayed)) > 5:
            rectifier = (length - 4) * (length - 2) * 1999 / (1995 * 1997 * length)
            update *= np.sqrt(rectifier * (1 - decayed)) / (np.sqrt(square) + 1e-5)
        fast = fast - 0.1 * update
        if step % 6 == 0:
            fast = slow = (slow + fast) / 2
    np.testing.assert_allclose(weight.detach(), fast, atol=1e-9)


def test_an_adapted_classifier_keeps_its_trunk_and_what_it_knew_of_a_race(faces, parts, checkpoint):
    own = Faces(faces.table.assign(race=["maori", "black"] * 80), faces.pixels)
    own.table.attrs["races"] = ["black", "maori"]
    barely = replace(tiny.SCHEDULE, learning_rate=1e-6)
    model, _ = adapt_classifier(own, "judge", parts.teacher, barely, checkpoint)
    assert model.shape.races == ("black", "maori")
    assert torch.equal(model.trunk[0].weight, parts.teacher.trunk[0].weight)
    torch.testing.assert_close(
        model.race.weight[0], parts.teacher.race.weight[1], atol=1e-4, rtol=0
    )


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels are not bit-reproducible")
@pytest.mark.parametrize("job", JOBS)
def test_resuming_equals_an_uninterrupted_run(job, faces, checkpoint, monkeypatch):
    whole, whole_curves = JOBS[job](faces, checkpoint.with_name("whole"))
    bar, steps_run = loop.tqdm, []

    def interrupt_once(step):
        if step == 4 and 4 not in steps_run:
            steps_run.append(step)
            raise KeyboardInterrupt
        steps_run.append(step)
        return step

    monkeypatch.setattr(
        loop, "tqdm", lambda steps, *a, **k: bar(map(interrupt_once, steps), *a, **k)
    )
    with pytest.raises(KeyboardInterrupt):
        JOBS[job](faces, checkpoint)
    resumed, curves = JOBS[job](faces, checkpoint)
    assert steps_run[:5] == [1, 2, 3, 4, 4], "it started afresh"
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
        self.turning_points = (from_progress,)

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
