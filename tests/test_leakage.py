"""No test image, and no near copy of one, reaches any training."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from fairage.balance import top_up as balancing
from fairage.data.faces import Faces
from fairage.training.batches import Sampler
from tests import tiny
from tests.jobs import JOBS

BALANCE = balancing.TopUpSettings(faces_per_cell=2, truncation=1.0, seed=0)


@pytest.fixture(scope="module")
def with_copies(tmp_path_factory):
    """Each picture three times: as it is, resized and re-encoded, and mirrored."""
    folder = tmp_path_factory.mktemp("copies")
    for seed in range(60):
        tiny.blob(seed).save(folder / f"20_0_0_{seed}_original.png")
        tiny.blob(seed, 100).save(folder / f"45_1_1_{seed}_resized.jpg", quality=85)
        ImageOps.mirror(tiny.blob(seed)).save(folder / f"70_0_2_{seed}_mirrored.png")
    dataset = tiny.read(folder)
    return Faces(dataset.manifest, tiny.pixels_of(dataset))


@pytest.mark.skipif(torch.cuda.is_available(), reason="GPU kernels are not bit-reproducible")
@pytest.mark.parametrize("job", JOBS)
def test_weights_do_not_depend_on_held_out_images_or_their_copies(job, with_copies, tmp_path):
    """Black out every version of each held-out picture, found by name and not by the product."""
    table = with_copies.table
    picture = table["file"].str.split("_").str[3]
    held_out = picture.isin(picture[table["split"] != "train"]).to_numpy()
    assert 30 < held_out.sum() < 120
    if job == "levelled":  # it steers by the validation faces, so only the test faces are barred
        held_out = picture.isin(picture[table["split"] == "test"]).to_numpy()
        assert held_out.sum() > 15

    def weights(blacked_out):
        pixels = with_copies.pixels * ~blacked_out[:, None, None, None]
        model, _ = JOBS[job](Faces(table, pixels), tmp_path / "checkpoint")
        return torch.cat([tensor.flatten().double() for tensor in model.state_dict().values()])

    as_it_is = weights(np.zeros(len(table), bool))
    assert torch.equal(weights(held_out), as_it_is)
    assert not torch.equal(weights(~held_out), as_it_is)


def test_a_sampler_refuses_held_out_faces(faces):
    with pytest.raises(ValueError, match="training split"):
        Sampler(faces)


def test_a_synthetic_copy_of_a_test_face_is_dropped(faces, parts, monkeypatch):
    brighter = Image.fromarray(faces.split("test").pixels[0]).point(lambda level: level * 0.9 + 9)

    def draws_a_test_face(generator, wanted, truncation):
        pixels = [brighter if row % 2 else tiny.blob(s) for row, s in enumerate(wanted["seed"])]
        return Faces(wanted.reset_index(drop=True), np.stack(pixels))

    monkeypatch.setattr(balancing, "draw_faces", draws_a_test_face)
    monkeypatch.setattr(balancing, "confirmed", lambda drawn, _: np.ones(len(drawn), bool))
    balanced, _ = balancing.top_up(faces, parts.generator, parts.teacher, BALANCE)
    added = balanced.pixels[len(faces) :]
    assert len(added) > 0
    assert not (added == np.asarray(brighter)).all(axis=(1, 2, 3)).any()
