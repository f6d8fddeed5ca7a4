import subprocess

import pytest

from fairage.core.tensors import TRAINING_HASHES, read_tensors, write_tensors
from fairage.models.classifier import Classifier
from fairage.models.weights import in_eight_bits, load_model, save_model
from tests.tiny import ROOT

WEIGHTS = sorted((ROOT / "fairage/shipped").glob("*.safetensors"))


def test_shipped_weights_are_small_and_know_their_training_images():
    sizes = [file.stat().st_size for file in WEIGHTS]
    assert sum(sizes) <= 24e6 and max(sizes) < 16 * 2**20
    assert all(read_tensors(file)[1][TRAINING_HASHES] for file in WEIGHTS if file.stem != "aligner")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_tracked_files_stay_under_30_mb():
    tracked = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True)
    files = [ROOT / name for name in tracked.split("\0")]
    assert sum(file.stat().st_size for file in files if file.is_file()) < 30e6


def test_eight_bit_weights_load_as_nearly_the_same_model(parts, tmp_path):
    save_model(tmp_path / "whole", parts.teacher)
    tensors, about = read_tensors(tmp_path / "whole")
    write_tensors(tmp_path / "packed", in_eight_bits(tensors), about)
    assert (tmp_path / "packed").stat().st_size < 0.55 * (tmp_path / "whole").stat().st_size
    for name, weight in load_model(tmp_path / "packed", Classifier).state_dict().items():
        exact = tensors[name].float()
        assert (weight.cpu() - exact).abs().max() <= exact.abs().max() / 250
