"""Train fairage/shipped/aligner.safetensors: python -m scripts.ship_aligner WORKSPACE.

The workspace must have ingested UTKFace's aligned crops.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.datasets import load_sample_images

from fairage.core.device import to_images
from fairage.data.faces import Faces
from fairage.models.weights import save_model
from fairage.pretrain.aligner import train_aligner
from fairage.training.schedule import Schedule
from tasks import paths

SCHEDULE = Schedule(steps=8000, batch_size=64, learning_rate=0.002, seed=0)
SCENES = 2000


def scenes() -> torch.Tensor:
    """Squares cut from scikit-learn's two sample photographs, a temple and a flower."""
    random, photos = np.random.default_rng(0), load_sample_images().images
    squares = []
    for count in range(SCENES):
        photo = Image.fromarray(photos[count % len(photos)])
        side = random.uniform(24, min(photo.size))
        left, top = random.uniform(0, np.array(photo.size) - side)
        squares.append(photo.resize((64, 64), box=(left, top, left + side, top + side)))
    return to_images(np.array(squares), torch.device("cpu"))


def main(workspace: Path) -> None:
    faces = Faces.load(workspace / paths.store("real"))
    with tempfile.TemporaryDirectory() as folder:
        aligner = train_aligner(faces, scenes(), SCHEDULE, Path(folder, "checkpoint"))
    save_model(Path("fairage/shipped/aligner.safetensors"), aligner)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    main(parser.parse_args().workspace)
