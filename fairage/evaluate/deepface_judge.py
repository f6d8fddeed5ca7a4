"""DeepFace's race, gender and age models as a judge, run in batches."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from fairage.core.device import image_batches
from fairage.core.pixels import Pixels
from fairage.evaluate.judges import DEEPFACE
from fairage.models.deepface_networks import LABEL_OF_OUTPUT, DeepFaceNetwork

# The convolutions are fastest on what fits a CPU's cache. The heads read 1.4 GB for each batch.
TRUNK_FACES, HEAD_FACES = 4, 128


class DeepFaceJudge:
    name = DEEPFACE

    def __init__(self, opt_out: str = "`deepface: false`") -> None:
        self.networks = [DeepFaceNetwork(a, opt_out) for a in ("race", "gender", "age")]
        # Their author froze the convolutions, so one pass may serve all three. Weights decide.
        self.trunk_of = [
            next(place for place, other in enumerate(self.networks) if network.shares_trunk(other))
            for network in self.networks
        ]

    @torch.no_grad()
    def probabilities(self, pixels: Pixels) -> list[Tensor]:
        """Of race, gender and age, as `DeepFace.analyze` finds them with no detector."""
        count, batches = -(-len(pixels) // HEAD_FACES), []
        for images in tqdm(image_batches(pixels, HEAD_FACES), "DeepFace", count):
            maps = {
                place: torch.cat([*map(self.networks[place].trunk, images.split(TRUNK_FACES))])
                for place in set(self.trunk_of)
            }
            heads = zip(self.networks, self.trunk_of, strict=True)
            batches.append([net.head(maps[place]).softmax(dim=1).cpu() for net, place in heads])
        return [torch.cat(parts) for parts in zip(*batches, strict=True)]

    def verdicts(self, pixels: Pixels) -> pd.DataFrame:
        race, gender, age = (x.double().numpy() for x in self.probabilities(pixels))
        return pd.DataFrame(
            {
                "judged_race": np.array(LABEL_OF_OUTPUT["race"])[race.argmax(axis=1)],
                "judged_gender": np.array(LABEL_OF_OUTPUT["gender"])[gender.argmax(axis=1)],
                "judged_age": age @ np.arange(age.shape[1]),
            }
        )
