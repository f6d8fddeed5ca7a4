"""Face embeddings by dlib's recognition model. DeepFace downloads its weights on first use."""

import os
from pathlib import Path

import numpy as np
import numpy.typing as npt
import torch

from fairage.core.deepface_models import deepface_model
from fairage.core.device import best_device, image_batches
from fairage.core.pixels import Pixels
from fairage.models.recogniser import DlibResNet
from fairage.models.weights import channels_last

WEIGHTS_FILE = ".deepface/weights/dlib_face_recognition_resnet_model_v1.dat"

Embeddings = npt.NDArray[np.float32]


def weights_file() -> Path:
    return Path(os.environ.get("DEEPFACE_HOME", Path.home()), WEIGHTS_FILE)


class Recogniser:
    def __init__(self, opt_out: str) -> None:
        """`opt_out` is the setting that a user who cannot get the weights is pointed to."""
        file = weights_file()
        if not file.is_file():
            deepface_model("Dlib", "facial_recognition", opt_out)  # downloads it
        self.network = channels_last(DlibResNet(file)).to(best_device())

    @torch.no_grad()
    def embeddings(self, pixels: Pixels) -> Embeddings:
        batches = image_batches(pixels, batch_size=32)
        return torch.cat([self.network(images) for images in batches]).cpu().numpy()
