"""Time the DeepFace judge beside DeepFace.analyze: python -m benchmarks.attributes."""

import argparse

import numpy as np

from benchmarks.timing import new_process, side_by_side
from fairage.core.pixels import Pixels
from fairage.evaluate.deepface_judge import DeepFaceJudge


def analyze(pixels: Pixels) -> None:
    from deepface import DeepFace

    for face in pixels:
        DeepFace.analyze(face, ("race", "gender", "age"), detector_backend="skip", silent=True)


def main(faces: int) -> None:
    judge = DeepFaceJudge()  # first, as it chooses DeepFace's PyTorch engine for both
    pixels = np.random.default_rng(0).integers(0, 256, (faces, 200, 200, 3), np.uint8)
    with new_process() as peer:
        peer.submit(analyze, pixels[:1]).result()  # loads its models
        jobs = {
            "DeepFace.analyze": lambda: peer.submit(analyze, pixels).result(),
            "fairage": lambda: judge.verdicts(pixels),
        }
        side_by_side(f"{faces} faces", jobs, 1, warm_ups=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=200)
    main(parser.parse_args().faces)
