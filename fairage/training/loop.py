"""The training loop. It owns precision, devices, checkpoints, progress and curves."""

import time
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import defaultdict
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils import get_total_norm
from torch.optim import Optimizer
from tqdm import tqdm

from fairage.core.device import best_device, mixed_precision
from fairage.core.errors import FairageError
from fairage.training.checkpoint import Curves, load_checkpoint, save_checkpoint
from fairage.training.optimiser import optimisers
from fairage.training.ranks import is_lead, rank_count
from fairage.training.schedule import Schedule
from fairage.training.step import Losses, fastest_step

CURVE_POINTS = 40
VALIDATE_EVERY_POINTS = 5
CHECKPOINT_EVERY_SECONDS = 30.0


class Recipe(nn.Module, ABC):
    """What to train. All that changes between steps must be in its state dict.

    Draw randomness from torch's global generator: the loop seeds it anew at each step. A GPU
    replays a recording of `losses`, which must therefore do all its work on the device.
    """

    replayable = True
    turning_points: tuple[float, ...] = ()  # of progress, from which `losses` does other work
    keeps_its_rate = False  # for an optimiser that needs no warming up and cooling down

    @abstractmethod
    def losses(self, batch_size: int, progress: float) -> dict[str, Tensor]:
        """Weighted terms for one fresh batch, whose sum is minimised. `progress` is in [0, 1)."""

    def prepare(self, steps_done: int, batch_size: int) -> None:
        """Work before a step that cannot be replayed. It may change tensors only in place."""

    def optimisers(self, rate: float) -> list[Optimizer]:
        return optimisers(self, rate)

    def validate(self) -> dict[str, float]:
        """Scores on the validation split. Runs without gradients."""
        return {}


def train(recipe: Recipe, schedule: Schedule, checkpoint: Path, title: str) -> Curves:
    """Train `recipe` in place, going on from `checkpoint` if it exists. Returns the curves."""
    device, own_faces = best_device(), schedule.faces_a_rank(rank_count())
    recipe.to(device)
    steppers = recipe.optimisers(schedule.learning_rate)
    rates = [group["lr"] for stepper in steppers for group in stepper.param_groups]
    peak_rates = [] if recipe.keeps_its_rate else [(rate, float(rate)) for rate in rates]
    done, curves = load_checkpoint(checkpoint, recipe, steppers) if checkpoint.exists() else (0, [])
    point_steps = sorted({-(-schedule.steps * k // CURVE_POINTS) for k in range(CURVE_POINTS + 1)})
    saved_at = time.monotonic()
    take_step = fastest_step(steppers, recipe.replayable)
    recent: list[Losses] = []
    steps = range(done + 1, schedule.steps + 1)
    quiet = {} if is_lead() else {"disable": True}
    bar = tqdm(steps, title, schedule.steps, initial=done, unit="step", mininterval=2, **quiet)
    for step in bar:
        _seed(schedule.seed * 1_000_003 + step, device)
        for rate, peak in peak_rates:
            rate.fill_(peak * schedule.rate_factor(step))
        recipe.prepare(step - 1, schedule.batch_size)
        progress = (step - 1) / schedule.steps
        terms = partial(recipe.losses, own_faces, progress)
        recent.append(take_step(terms, bisect_right(recipe.turning_points, progress)))
        # Losses reach the host only at these points, so a GPU never waits in between.
        if step in point_steps:
            _record(curves, step, recent, recipe, title)
            if len(curves) % VALIDATE_EVERY_POINTS == 0 or step == schedule.steps:
                with torch.no_grad(), mixed_precision(device):
                    curves[-1] |= {f"validation/{k}": v for k, v in recipe.validate().items()}
            bar.set_postfix(loss=curves[-1]["loss/total"], refresh=False)
            if is_lead() and time.monotonic() - saved_at >= CHECKPOINT_EVERY_SECONDS:
                save_checkpoint(checkpoint, recipe, steppers, step, curves)
                saved_at = time.monotonic()
    recipe.zero_grad()
    return curves


def _seed(seed: int, device: torch.device) -> None:
    """`torch.manual_seed` takes a stack trace for each kind of device that is not in use."""
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _record(curves: Curves, step: int, recent: list[Losses], recipe: Recipe, title: str) -> None:
    """Move the recent losses into a point of the curves, or stop if training has diverged."""
    by_name: dict[str, list[float]] = defaultdict(list)
    on_host = iter(torch.cat([values for _, values in recent]).tolist())
    for name in (name for names, _ in recent for name in names):
        by_name[name].append(next(on_host))
    history = {name: torch.tensor(values) for name, values in by_name.items()}
    recent.clear()
    failures = [
        (step - int((~values.isfinite()).flip(0).nonzero().max()), f"the {name} loss")
        for name, values in history.items()
        if not values.isfinite().all()
    ]
    if not failures and not get_total_norm(recipe.parameters()).isfinite():
        failures = [(step, "a weight")]
    if failures:
        first_step, what = min(failures)
        raise FairageError(
            f"{title}: {what} was not finite at step {first_step}. The last good checkpoint "
            "is kept. Try a lower learning_rate."
        )
    means = {f"loss/{name}": values.mean().item() for name, values in history.items()}
    curves.append({"step": step, "loss/total": sum(means.values()), **means})
