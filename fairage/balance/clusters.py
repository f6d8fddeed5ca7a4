"""For faces with no labels: find clusters of like appearance, and draw more faces for each."""

import numpy as np
import numpy.typing as npt
import pandas as pd
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from fairage.balance.draw import BATCH_SIZE, no_copies, read_labels, seeded_noise
from fairage.balance.painter import Painter
from fairage.core.device import best_device, image_batches, mixed_precision, to_pixels
from fairage.core.errors import FairageError
from fairage.core.pixels import Pixels
from fairage.data.copies import thumbnails
from fairage.data.faces import Faces
from fairage.profile.clusters import appearance

FACES_PER_CLUSTER, MOST_CLUSTERS, DIMENSIONS = 30, 12, 24
MIXED_FACES = 256  # of a cluster, at most, whose codes give its mean and its spread


class Clusters:
    def __init__(self, real: Faces, count: int | None = None) -> None:
        count = count or min(len(real) // FACES_PER_CLUSTER, MOST_CLUSTERS)
        if count < 2 or len(real) < count * FACES_PER_CLUSTER:
            raise FairageError(
                f"{len(real)} faces with no labels are too few to balance: it takes "
                f"{FACES_PER_CLUSTER} for each of at least 2 clusters."
            )
        self.real = real
        self.fitted = make_pipeline(
            PCA(DIMENSIONS, random_state=0), KMeans(count, n_init=4, random_state=0)
        )
        self.members: npt.NDArray[np.int32] = self.fitted.fit_predict(appearance(real.pixels)) + 1

    def draw(self, painter: Painter, not_like: Faces, wanted: pd.DataFrame) -> Faces:
        """As a `Draw`, with no near copy of a face `not_like`. `wanted` is sorted by `cluster`."""
        pixels = np.concatenate(
            [
                self._like(painter, number, rows["seed"])
                for number, rows in wanted.groupby("cluster")
            ]
        )
        table = read_labels(pixels, painter.teacher).assign(
            cluster=self.fitted.predict(appearance(pixels)) + 1,
            seed=wanted["seed"],
            usable=no_copies(pixels, thumbnails(not_like.pixels)),
        )
        return Faces(table, pixels)

    @torch.no_grad()
    def _like(self, painter: Painter, number: int, seeds: pd.Series) -> Pixels:
        """Style mixing: each code is a random sum over all the members, and so is no one's."""
        members = self.real.pixels[np.flatnonzero(self.members == number)[:MIXED_FACES]]
        codes = torch.cat([painter.encoder(images) for images in image_batches(members)])
        mean, shares = codes.mean(dim=0), seeded_noise(seeds, len(codes)) / len(codes) ** 0.5
        mixed = (
            torch.einsum("nk,krd->nrd", shares, codes - mean) + mean + painter.generator.latent_avg
        )
        with mixed_precision(best_device()):
            return np.concatenate(
                [to_pixels(painter.generator(x)) for x in mixed.split(BATCH_SIZE)]
            )
