from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
import torch.nn.functional as F

from fairage.core.device import best_device, to_images
from fairage.core.errors import FairageError
from fairage.core.tensors import write_tensors
from fairage.models import encoder, generator
from fairage.models.classifier import Classifier
from fairage.models.convnext import convnext_stages
from fairage.models.layers import Blur, ModulatedConv
from fairage.models.resnet import ResNetStages
from fairage.models.sam import Sam, Style
from fairage.models.weights import load_model, save_model
from fairage.train.recipe import new_age_encoder
from fairage.train.settings import ArmSettings
from fairage.training.optimiser import orthogonalised

PLAIN_ARM = ArmSettings(data="real", race_weight=0, carry_detail=False)


def official_sam():
    with torch.device("meta"):
        age_encoder = encoder.Encoder(replace(encoder.OFFICIAL, reads_age=True))
        inversion = encoder.Encoder(encoder.OFFICIAL)
        return Sam(age_encoder, inversion, generator.Generator(generator.OFFICIAL), False)


def test_official_sizes_give_the_official_parameter_count():
    assert sum(weight.numel() for weight in official_sam().parameters()) == 564_644_044


def test_modulated_convolution_equals_one_weight_per_sample():
    torch.manual_seed(0)
    layer, x, codes = ModulatedConv(5, 7, 3, 4), torch.randn(3, 5, 8, 8), torch.randn(3, 4)
    for sample, code, ours in zip(x, codes, torch.mul(*layer(x, codes)), strict=True):
        weight = layer.weight[0] * layer.modulation(code)[None, :, None, None]
        weight = weight / weight.square().sum((1, 2, 3), keepdim=True).sqrt()
        torch.testing.assert_close(ours, F.conv2d(sample, weight, padding=1), atol=1e-4, rtol=0)


def test_orthogonalising_keeps_directions_and_evens_out_sizes():
    torch.manual_seed(0)
    matrix = torch.randn(60, 24) * torch.linspace(0.2, 3, 24)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    sizes = left.T @ orthogonalised(matrix[None])[0] @ right.T
    torch.testing.assert_close(sizes, sizes.diag().diag(), atol=1e-3, rtol=0)
    assert ((sizes.diag() > 0.6) & (sizes.diag() < 1.25)).all()


def test_an_untrained_arm_that_carries_detail_returns_its_input(parts, faces):
    sam = Sam(
        new_age_encoder(parts, PLAIN_ARM, 100).eval(),
        parts.encoder,
        parts.generator,
        carry_detail=True,
    )
    images = to_images(faces.pixels[:3], best_device())
    aged, _ = sam.to(best_device())(sam.invert(images), images.new_tensor([5, 40, 80]))
    torch.testing.assert_close(aged, images, atol=1e-4, rtol=0)


def test_a_style_replaces_only_its_rows_of_the_code(parts, faces):
    sam = (
        Sam(new_age_encoder(parts, PLAIN_ARM, 100), parts.encoder, parts.generator, False)
        .to(best_device())
        .eval()
    )
    face, reference = (
        sam.invert(to_images(x, best_device())) for x in np.split(faces.pixels[:3], [2])
    )
    ages = face.images.new_tensor([5, 80])
    plain, codes = sam(face, ages)
    mixed, mixed_codes = sam(face, ages, Style(reference.codes, rows=[6, 7], strength=0.25))
    torch.testing.assert_close(mixed_codes[:, :6], codes[:, :6])
    torch.testing.assert_close(
        mixed_codes[:, 6:], 0.75 * codes[:, 6:] + 0.25 * reference.codes[:, 6:]
    )
    assert not torch.equal(mixed, plain)


def test_a_model_file_from_before_a_shape_had_races_still_loads(parts, tmp_path):
    about = {"kind": "Classifier", "shape": {"architecture": "plain", "size": 32}}
    write_tensors(tmp_path / "old", parts.teacher.state_dict(), about)
    assert load_model(tmp_path / "old", Classifier).shape == parts.teacher.shape


def test_a_saved_model_comes_back_with_its_shape(parts, tmp_path):
    save_model(tmp_path / "encoder", parts.encoder)
    loaded = load_model(tmp_path / "encoder", encoder.Encoder)
    assert loaded.shape == parts.encoder.shape
    torch.testing.assert_close(loaded.state_dict(), parts.encoder.state_dict(), atol=1e-3, rtol=0)


def test_wrong_model_files_are_refused_by_name(parts, tmp_path):
    save_model(tmp_path / "encoder", parts.encoder)
    write_tensors(tmp_path / "newer", {}, {"format_version": 99})
    for name, cause in (("encoder", "not a Classifier"), ("newer", "99"), ("absent", "missing")):
        with pytest.raises(FairageError, match=f"{name} .*{cause}"):
            load_model(tmp_path / name, Classifier)


def test_a_blurred_filter_gives_the_blurred_output():
    torch.manual_seed(0)
    x, filters, blur = torch.randn(2, 5, 7, 7), torch.randn(5, 4, 3, 3), Blur()
    folded = torch.conv_transpose2d(x, blur.whole(filters), stride=2, padding=2)
    torch.testing.assert_close(
        folded, blur(torch.conv_transpose2d(x, filters, stride=2)), atol=1e-4, rtol=0
    )


def test_the_convnext_is_timms():
    torch.manual_seed(0)
    theirs = timm.create_model(
        "convnext_atto", features_only=True, out_indices=(2,), ls_init_value=1.0
    )
    ours, images = convnext_stages(), torch.randn(2, 3, 96, 96)
    ours.load_state_dict(theirs.state_dict())
    torch.testing.assert_close(ours(images), theirs(images)[0], atol=1e-5, rtol=1e-4)


def test_the_resnet_is_timms():
    torch.manual_seed(0)
    theirs = timm.create_model(
        "resnet18", features_only=True, out_indices=(0, 1, 2, 3), zero_init_last=False
    )
    ours, images = ResNetStages(), torch.randn(2, 3, 64, 64)
    ours.load_state_dict(theirs.state_dict())
    torch.testing.assert_close(ours(images), theirs(images))
