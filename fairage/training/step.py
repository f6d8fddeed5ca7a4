"""One step of training. On a GPU it is recorded once as a CUDA graph, and then replayed.

The networks are small, so without a graph the card would wait for Python to launch each kernel.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

import torch
from torch import Tensor
from torch.optim import Optimizer

from fairage.core.device import best_device, mixed_precision
from fairage.training.ranks import ShareOfBatch, average_gradients, mean_over_ranks, rank_count

Terms = Callable[[], dict[str, Tensor]]
Losses = tuple[list[str], Tensor]  # the names, and a value for each


class Step:
    def __init__(self, optimisers: Sequence[Optimizer]) -> None:
        self.optimisers = optimisers

    def __call__(self, terms: Terms, phase: Hashable) -> Losses:
        """Lower the terms' sum. Steps of one `phase` differ only in what they draw at random."""
        return self._run(terms, self.optimisers)

    def _run(self, terms: Terms, stepping: Sequence[Optimizer]) -> Losses:
        for optimiser in self.optimisers:
            optimiser.zero_grad()
        with mixed_precision(best_device()):
            losses = terms()
        values = torch.stack([loss.float() for loss in losses.values()])
        values.sum().backward()
        for optimiser in stepping:
            optimiser.step()
        return list(losses), values.detach()


class SharedStep(Step):
    """One rank's part of a step."""

    def __call__(self, terms: Terms, phase: Hashable) -> Losses:
        names, values = self._run(partial(_on_own_share, terms), ())
        groups = (group for optimiser in self.optimisers for group in optimiser.param_groups)
        average_gradients([weight for group in groups for weight in group["params"]])
        for optimiser in self.optimisers:
            optimiser.step()
        return names, mean_over_ranks(values)


def _on_own_share(terms: Terms) -> dict[str, Tensor]:
    with ShareOfBatch():
        return terms()


class ReplayedStep(Step):
    def __init__(self, optimisers: Sequence[Optimizer]) -> None:
        super().__init__(optimisers)
        self.inside = [each for each in optimisers if each.defaults.get("capturable")]
        self.stream = torch.cuda.Stream()
        self.phase: Hashable = object()
        self.recorded: tuple[torch.cuda.CUDAGraph, Losses] | None = None

    def __call__(self, terms: Terms, phase: Hashable) -> Losses:
        if phase != self.phase:  # an ordinary step first, in which the libraries set themselves up
            self.phase, self.recorded = phase, None
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                losses = super().__call__(terms, phase)
            self.stream.synchronize()
            return losses
        if self.recorded is None:
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, stream=self.stream):
                self.recorded = graph, self._run(terms, self.inside)
        graph, (names, values) = self.recorded
        graph.replay()
        for optimiser in self.optimisers:
            if optimiser not in self.inside:
                optimiser.step()
        return names, values.clone()


def fastest_step(optimisers: Sequence[Optimizer], replayable: bool = True) -> Step:
    if rank_count() > 1:
        return SharedStep(optimisers)
    return (ReplayedStep if replayable and best_device().type == "cuda" else Step)(optimisers)
