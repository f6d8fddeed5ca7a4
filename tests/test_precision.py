"""The fast paths give the answers of the plain ones, within the tolerances that the docs state."""

import copy

import numpy as np
import pytest
import torch

from benchmarks.precision import figures_by_precision
from fairage.core.device import best_device, mixed_precision, to_images, working_type
from fairage.lifespan.aging import age_faces, lifespan
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model
from fairage.models.weights import cast_once
from fairage.models.years import expected_years
from fairage.photos.animation import ANCHORS
from fairage.photos.models import aging_model
from fairage.train.teachers import built_in_teacher
from tests import tiny

FACES = np.stack([np.asarray(face) for face in list(tiny.demo_faces().values())[::200]])
reduced = pytest.mark.skipif(
    working_type(best_device()) == torch.float32, reason="no bfloat16 here"
)


@pytest.fixture(scope="module")
def sam():
    return aging_model("fair").sam


def test_a_lifespan_equals_a_whole_pass_for_each_age(sam):
    images, ages = to_images(FACES, best_device()), [70, 5, 33, 70]
    for age, aged in zip(ages, lifespan(sam, images, ages, float32=True), strict=True):
        plain, _ = sam(sam.invert(images), images.new_full((len(images),), age))
        assert (aged.images - plain).abs().max() < (1e-2 if images.is_cuda else 1e-4)  # TF32


def test_a_videos_frames_lie_near_those_of_their_own_age(sam):
    images = to_images(FACES, best_device())
    anchors = (np.linspace(5**0.5, 80**0.5, ANCHORS) ** 2).tolist()
    ages = np.linspace(6, 79, 7).tolist()
    both = (lifespan(sam, images, ages, anchors=own, float32=True) for own in (anchors, None))
    gaps = [127.5 * (a.images - b.images).abs().mean() for a, b in zip(*both, strict=True)]
    assert 0 < max(gaps) < 2


@reduced
def test_reduced_precision_moves_pixels_by_under_a_level(sam):
    exact, fast = (age_faces(sam, FACES, [5, 80], float32=x).astype(int) for x in (True, False))
    assert 0 < abs(exact - fast).mean() < 1


@reduced
def test_reduced_precision_keeps_the_direction_of_the_gradient(sam):
    teacher = built_in_teacher(shipped_model("teacher", Classifier), "utkface")
    encoder, images = copy.deepcopy(sam.encoder).requires_grad_(), to_images(FACES, best_device())
    learning = type(sam)(encoder, sam.pretrained_encoder, sam.decoder, True, sam.guide)

    def gradient():
        aged, _ = learning(learning.invert(images), images.new_full((len(images),), 70))
        loss = sum(expected_years(o.logits).mean() for o in teacher(aged) if o.attribute == "age")
        return torch.cat([g.flatten() for g in torch.autograd.grad(loss, encoder.parameters())])

    exact = gradient()
    with mixed_precision(best_device()):
        fast = gradient()
    assert not torch.equal(exact, fast) and torch.cosine_similarity(exact, fast, dim=0) > 0.98


@reduced
def test_casting_once_changes_no_answer():
    teacher, images = shipped_model("teacher", Classifier), to_images(FACES, best_device())
    with mixed_precision(best_device()):
        before = teacher(images)
        torch.testing.assert_close(cast_once(teacher)(images), before, atol=0, rtol=0)


@reduced
def test_reduced_precision_moves_each_overall_figure_by_under_half_its_interval():
    """Not "inside it": among so few people, a share of one pair leaves it if that pair flips."""
    real = tiny.read(tiny.DEMO_FACES, settings=tiny.IngestSettings()).faces()
    table = figures_by_precision(real, people_per_group=3).query("by == 'overall'")
    assert {"race_drift", "age_mae"} < set(table["metric"])
    assert (table["reduced"] != table["value"]).any()
    assert ((table["reduced"] - table["value"]).abs() <= (table["high"] - table["low"]) / 2).all()
