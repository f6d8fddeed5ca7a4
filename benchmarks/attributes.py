"""Time the DeepFace judge beside DeepFace.analyze: python -m benchmarks.attributes."""

import argparse

import numpy as np

from benchmarks.timing import side_by_side
from fairage.evaluate.deepface_judge import DeepFaceJudge


def main(faces: int = 200) -> None:
    judge = DeepFaceJudge()
    from deepface import DeepFace  # after the judge, which chooses its PyTorch engine

    pixels = np.random.default_rng(0).integers(0, 256, (faces, 200, 200, 3), np.uint8)

    def analyze() -> object:
        actions = ("race", "gender", "age")
        return [
            DeepFace.analyze(face, actions, detector_backend="skip", silent=True) for face in pixels
        ]

    jobs = {"DeepFace.analyze": analyze, "fairage": lambda: judge.verdicts(pixels)}
    side_by_side(f"{faces} faces", jobs, 1, warm_ups=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faces", type=int, default=200)
    main(parser.parse_args().faces)
