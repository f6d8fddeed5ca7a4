"""The preset's judges, here or on the Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial

from fairage.evaluate.judges import BuiltInJudge
from fairage.evaluate.panel import Observer, judges, observe
from fairage.evaluate.sharded import observe_on
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model
from tasks import paths
from tasks.cluster import cluster_workers
from tasks.stage import in_preset, setting


@cache
def built_in_judge() -> BuiltInJudge:
    return BuiltInJudge(load_model(paths.frozen("judge"), Classifier))


@contextmanager
def observer() -> Iterator[Observer]:
    deepface = setting(in_preset("evaluate.deepface"), bool)
    with cluster_workers() as workers:
        if workers:
            yield partial(observe_on, workers, paths.frozen("judge"), deepface)
        else:
            yield partial(observe, panel=judges(built_in_judge(), deepface))
