"""The official files' formats, on stand-ins: the real files were not to be had."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision

from fairage.core.device import best_device, to_images
from fairage.core.errors import FairageError
from fairage.models import official
from fairage.models.loss_networks import ArcFace, Dex
from fairage.models.old_checkpoints import read_old_checkpoint
from fairage.models.years import expected_years
from tests import stand_ins


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("official")
    stand_ins.write_official(folder)
    return folder


def test_sam_gives_the_official_codes_and_pictures(shared, tmp_path):
    torch.save(runpy.run_path(str(shared / "sam/standin.py"))["checkpoint"](), tmp_path / "sam.pt")
    sam = official.load_sam(tmp_path / "sam.pt")
    (tmp_path / "sam.pt").unlink()
    golden = np.load(shared / "sam/golden.npz")
    face = sam.invert(to_images(golden["image"][None], best_device()))
    for place, age in enumerate(golden["ages"]):
        codes = sam(face, face.images.new_tensor([age]))[1]
        picture = sam.decoder(codes)
        ours = {
            "w": codes,
            "pooled": F.avg_pool2d(picture, 8),
            "centre": picture[..., 480:544, 480:544],
        }
        for name, values in ours.items():
            theirs = golden[name][place]
            assert np.linalg.norm(values[0].cpu().numpy() - theirs) / np.linalg.norm(theirs) < 1e-3


def test_arcface_and_dex_have_the_official_keys(shared):
    with torch.device("meta"):
        arcface, dex = (
            ArcFace((64, 128, 256, 512), (3, 4, 14, 3), 512),
            Dex((64, 128, 256, 512, 512), 4096),
        )
    for name, model in (("model_ir_se50", arcface), ("dex_age_classifier", dex)):
        rows = (line.split("\t") for line in (shared / f"sam/{name}.keys.tsv").open())
        assert {k: list(t.shape) for k, t in model.state_dict().items()} == {
            k: json.loads(s) for k, s in rows
        }


def test_dex_is_torchvisions_vgg16_with_an_expected_age(tmp_path):
    torch.manual_seed(0)
    vgg = torchvision.models.vgg16(num_classes=101).eval().requires_grad_(False)
    vgg.classifier[-1].weight *= 100
    convs = [f"conv{g}_{n + 1}" for g, depth in enumerate((2, 2, 3, 3, 3), 1) for n in range(depth)]
    keys = [
        f"{name}.{part}"
        for name in (*convs, "fc6", "fc7", "fc8-101")
        for part in ("weight", "bias")
    ]
    torch.save({"state_dict": dict(zip(keys, vgg.parameters(), strict=True))}, tmp_path / "dex.pth")
    dex = official.load_dex(tmp_path / "dex.pth").cpu()
    (tmp_path / "dex.pth").unlink()
    image = torch.rand(1, 3, 256, 256) * 2 - 1
    chances = vgg(F.interpolate(image, 224, mode="bilinear")).softmax(1)[0]
    assert chances.max() > 0.05
    assert expected_years(dex(image)).item() == pytest.approx(
        sum(a * p for a, p in enumerate(chances.tolist())), abs=1e-2
    )


def test_lpips_against_torchvisions_alexnet(tmp_path):
    torch.manual_seed(0)
    features = torchvision.models.alexnet().features.requires_grad_(False)
    weights = [torch.rand(1, width, 1, 1) for width in (64, 192, 384, 256, 256)]
    torch.save(features.state_dict(prefix="features."), tmp_path / "alexnet.pth")
    torch.save({f"lin{n}.model.1.weight": w for n, w in enumerate(weights)}, tmp_path / "alex.pth")
    lpips = official.load_lpips(tmp_path / "alexnet.pth", tmp_path / "alex.pth").cpu()
    pair = torch.rand(2, 3, 96, 96)
    seen = torchvision.transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))(pair)
    expected = 0
    for end, weight in zip((2, 5, 8, 10, 12), weights, strict=True):
        maps = features[:end](seen)
        first, second = maps / (maps.norm(dim=1, keepdim=True) + 1e-10)
        expected += F.conv2d((first - second) ** 2, weight).mean()
    assert lpips.distance(*map(lpips, (2 * pair - 1).split(1))).item() == pytest.approx(
        expected.item(), rel=1e-4
    )


def test_the_parts_are_the_same_from_each_file_that_holds_them(files):
    sam = official.load_sam(files / "sam_ffhq_aging.pt")
    assert (sam.decoder.shape, sam.pretrained_encoder.shape) == (
        stand_ins.GENERATOR,
        stand_ins.ENCODER,
    )
    for part, load, names in (
        (
            sam.decoder,
            official.load_generator,
            ("stylegan2-ffhq-config-f.pt", "psp_ffhq_encode.pt"),
        ),
        (
            sam.pretrained_encoder,
            official.load_inversion_encoder,
            ("psp_ffhq_encode.pt", "sam_ffhq_aging.pt"),
        ),
    ):
        for name in names:
            torch.testing.assert_close(load(files / name).state_dict(), part.state_dict())


def test_loading_is_strict_except_for_batch_counters(files, tmp_path):
    state = official.load_arcface(files / "model_ir_se50.pth").state_dict()

    def load(changed):
        torch.save(changed, tmp_path / "changed.pth")
        return official.load_arcface(tmp_path / "changed.pth")

    load({key: tensor for key, tensor in state.items() if "num_batches" not in key})
    with pytest.raises(FairageError, match=r"(?s)changed.pth.*Missing.*body.2.res_layer.2.weight"):
        load({key: tensor for key, tensor in state.items() if key != "body.2.res_layer.2.weight"})
    with pytest.raises(FairageError, match=r"(?s)Unexpected.*extra"):
        load(state | {"extra": torch.ones(1)})
    with pytest.raises(FairageError, match="does not fit the official sam"):
        official.load_sam(files / "model_ir_se50.pth")


def test_the_old_format_is_read_whole_or_refused(tmp_path):
    values = torch.arange(12.0).view(3, 4)
    content = {"turned": values.T, "part": values[1:], "count": torch.tensor(7), "opts": {"a": 1}}
    file = tmp_path / "old.pt"
    torch.save(content, file, _use_new_zipfile_serialization=False)
    torch.testing.assert_close(read_old_checkpoint(file), content)
    file.write_bytes(file.read_bytes()[:-4])
    with pytest.raises(FairageError, match="damaged"):
        official.load_sam(file)


@pytest.mark.parametrize("zipped", [True, False])
def test_pickled_code_is_refused_and_not_run(tmp_path, zipped):
    class Touches:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    torch.save(
        {"state_dict": {}, "opts": Touches()},
        tmp_path / "sam.pt",
        _use_new_zipfile_serialization=zipped,
    )
    with pytest.raises(FairageError, match="runs no pickled code"):
        official.load_sam(tmp_path / "sam.pt")
    assert not (tmp_path / "ran").exists()
