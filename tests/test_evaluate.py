import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fairage.core.tensors import TRAINING_HASHES, write_tensors
from fairage.data.faces import Faces
from fairage.evaluate.detection import faces_found
from fairage.evaluate.identity import likeness
from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.kid import kid_by_cell, kid_terms
from fairage.evaluate.panel import observe
from fairage.evaluate.training_hashes import encoded_hashes, seen_in_training
from fairage.profile.skin_tone import skin_tone_degrees
from tests import tiny


@pytest.fixture(scope="module")
def demo_pixels():
    return np.stack(list(tiny.demo_faces().values())[::15])


def test_kid_terms_average_to_the_textbook_estimate():
    random = np.random.default_rng(0)
    x, y = random.normal(0.5, 1, (11, 6)), random.normal(0, 1, (14, 6))

    def mean_kernel(left, right):
        same = left is right
        pairs = [
            (a, b) for i, a in enumerate(left) for j, b in enumerate(right) if i != j or not same
        ]
        return np.mean([(a @ b / 6 + 1) ** 3 for a, b in pairs])

    expected = mean_kernel(x, x) + mean_kernel(y, y) - 2 * mean_kernel(x, y)
    assert kid_terms(x, y).mean() == pytest.approx(expected)


def test_kid_punishes_whitening_and_is_undefined_for_small_groups():
    random = np.random.default_rng(0)
    real = pd.DataFrame(
        {"race": ["white"] * 300 + ["black"] * 60 + ["other"] * 5, "age_band": "70+"}
    )
    real_features = random.normal(size=(365, 8)) + 2 * (real["race"] == "black").to_numpy()[:, None]
    outputs = pd.DataFrame({"race": ["black"] * 60 + ["other"] * 60, "target_band": "70+"})
    outputs["target_age"], whitened = 80, random.normal(size=(120, 8))
    bad, good = (
        kid_by_cell(outputs, x, real, real_features, ["race"]) for x in (whitened, whitened + 2)
    )
    assert bad[:60].mean() > 10 * abs(good[:60].mean())
    assert bad[60:].isna().all()


def test_skin_tone_of_known_colours():
    # The ColorChecker's two skin patches: (L*, b*) are about (38.0, 13.7) and (65.7, 16.9).
    colours = np.array([(115, 82, 68), (194, 150, 130), (128, 128, 128)], np.uint8)
    dark, light, grey = skin_tone_degrees(np.tile(colours[:, None, None], (1, 64, 64, 1)))
    assert (dark, light) == pytest.approx((-41.2, 42.9), abs=1.5)
    assert np.isnan(grey)


def test_likeness_by_hand():
    found = likeness(np.array([[1.0, 0], [1, 0]]), np.array([[1.5, 0], [0, 1]]))
    np.testing.assert_allclose(found.to_numpy(), [[1, 0.5, 1], [0, 2**0.5, 0]])


def test_an_image_with_no_face_is_kept_but_never_labelled(demo_pixels, parts):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), dtype=np.uint8)
    pixels = np.stack([*demo_pixels[:20], noise, np.zeros_like(noise)])
    seen = observe(Faces(pd.DataFrame(index=range(22)), pixels), [BuiltInJudge(parts.teacher)])
    assert seen["face_found"][:20].sum() >= 19 and not seen["face_found"][20:].any()
    assert (seen["judged_race"].notna() == seen["face_found"]).all()


def test_threads_find_the_faces_that_one_alone_finds(demo_pixels):
    """A Dask worker runs a job on each of its threads."""
    pixels = demo_pixels[:20].repeat(10, axis=0)
    blank = np.random.default_rng(0).random(len(pixels)) < 0.5
    pixels[blank] = 0
    alone = faces_found(demo_pixels[:20]).repeat(10) & ~blank
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(faces_found, [pixels, pixels[::-1]] * 2))
    assert alone.any()
    np.testing.assert_array_equal(together, [alone, alone[::-1]] * 2)


def test_a_model_knows_copies_of_its_training_images_and_no_others(demo_pixels, tmp_path):
    trained_on, unseen = demo_pixels[::2], demo_pixels[1::2]
    write_tensors(tmp_path / "model", {}, {TRAINING_HASHES: encoded_hashes(trained_on)})
    resaved = (tiny.encoded(Image.fromarray(x).resize((150, 150)), "JPEG") for x in trained_on)
    copies = np.stack([Image.open(io.BytesIO(content)).resize((64, 64)) for content in resaved])
    assert seen_in_training(copies, [tmp_path / "model"]).all()
    assert seen_in_training(copies[:, :, ::-1], [tmp_path / "model"]).all()
    assert not seen_in_training(unseen, [tmp_path / "model"]).any()
