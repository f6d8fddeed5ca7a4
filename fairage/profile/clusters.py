"""Small groups of faces that look alike in some way that no label names."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from fairage.core.device import best_device, image_batches, mixed_precision
from fairage.core.pixels import Pixels
from fairage.data.vocabulary import ATTRIBUTES
from fairage.models.backbone import Backbone
from fairage.models.classifier import Classifier
from fairage.models.shipped import shipped_model

SAMPLE_FACES, LEAST_FACES = 10_000, 100
FACES_PER_CLUSTER, MOST_CLUSTERS, DIMENSIONS = 25, 80, 48
RARE_BELOW_SHARE, LEAST_MEMBERS, MOST_SHOWN = 0.05, 5, 8


class Cluster(NamedTuple):
    rows: npt.NDArray[np.intp]  # positions in the sample, the most typical first
    share: float


@torch.no_grad()
def appearance(pixels: Pixels) -> npt.NDArray[np.float32]:
    """The teacher's ResNet features, which still know much that its labels do not need."""
    teacher = shipped_model("teacher", Classifier)
    parts = []
    with mixed_precision(best_device()):
        for images in image_batches(pixels):
            maps = Backbone.forward(teacher.trunk, images)[-2]  # type: ignore[arg-type]
            bands = F.adaptive_avg_pool2d(maps.float(), (4, 1))  # brow, eyes, nose, mouth
            parts.append(bands.flatten(1).cpu())
    return torch.cat(parts).numpy()


def rare_clusters(features: npt.NDArray[np.float32], labels: pd.DataFrame) -> list[Cluster]:
    """The small clusters that lie furthest out, once what the labels explain is taken away."""
    if len(features) < LEAST_FACES:
        return []
    known = pd.get_dummies(labels[list(ATTRIBUTES)]).to_numpy(np.float64)
    unexplained = features - known @ np.linalg.lstsq(known, features, rcond=None)[0]
    points = PCA(DIMENSIONS, whiten=True, random_state=0).fit_transform(unexplained)
    count = min(len(points) // FACES_PER_CLUSTER, MOST_CLUSTERS)
    fitted = KMeans(count, n_init=2, random_state=0).fit(points)
    clusters = []
    for number in np.argsort(-np.linalg.norm(fitted.cluster_centers_, axis=1)):
        rows = np.flatnonzero(fitted.labels_ == number)
        if LEAST_MEMBERS <= len(rows) < RARE_BELOW_SHARE * len(points):
            distances = np.linalg.norm(points[rows] - fitted.cluster_centers_[number], axis=1)
            clusters.append(Cluster(rows[distances.argsort()], len(rows) / len(points)))
    return clusters[:MOST_SHOWN]
