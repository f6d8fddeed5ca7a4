"""A GPU replays a recording of each step. What would spoil a recording shows on a CPU too."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from fairage.training import loop
from fairage.training.step import Step
from tests import tiny
from tests.jobs import JOBS

HOST_WORK = ("_local_scalar_dense", "lift_fresh", "nonzero", "masked_select", "unique")


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        plain = [a for a in arguments if isinstance(a, int | float)]
        shapes = [a.shape for a in arguments if isinstance(a, torch.Tensor)]
        self.calls.append((operation.__name__, plain, shapes))
        return operation(*arguments, **(options or {}))


@pytest.mark.parametrize("job", JOBS)
def test_steps_of_one_phase_do_the_same_work_and_none_on_the_host(job, tmp_path, monkeypatch):
    steps = {}

    class Recording(Step):
        def __call__(self, terms, phase):
            def recorded():
                with Recorder() as recorder:
                    losses = terms()
                steps.setdefault((self, phase), []).append(recorder.calls)
                return losses

            return super().__call__(recorded, phase)

    monkeypatch.setattr(loop, "fastest_step", lambda optimisers, _: Recording(optimisers))
    # On a CPU, and only there, the real one reads the values to check their range.
    monkeypatch.setattr(
        torch.nn.functional, "one_hot", lambda x, n: torch.eye(n, device=x.device).long()[x]
    )
    JOBS[job](tiny.labelled_faces(160), tmp_path / "checkpoint")
    replayed = [phase[1:] for phase in steps.values() if len(phase) > 2]
    assert replayed
    for first, *others in replayed:
        assert not [name for name, *_ in first if any(word in name for word in HOST_WORK)]
        assert all(other == first for other in others)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("job", ["autoencoder", "mapping", "teacher", "arm", "group_dro", "db_vae"])
def test_replayed_steps_give_the_losses_of_ordinary_ones(job, tmp_path, monkeypatch):
    def losses(name):
        curves = JOBS[job](tiny.labelled_faces(160), tmp_path / name)[1]
        return [point["loss/total"] for point in curves]

    replayed = losses("replayed")
    monkeypatch.setattr(loop, "fastest_step", lambda optimisers, _: Step(optimisers))
    assert replayed == pytest.approx(losses("ordinary"), rel=0.02)
