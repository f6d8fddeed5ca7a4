"""`observe`, a block of faces to each worker of a cluster."""

import functools
import tempfile
from pathlib import Path

import pandas as pd
from tqdm import tqdm

from fairage.core.workers import Workers
from fairage.data.faces import Faces
from fairage.evaluate.judges import BuiltInJudge, Judge
from fairage.evaluate.panel import judges, observe
from fairage.models.classifier import Classifier
from fairage.models.weights import load_model

BLOCK_FACES = 1024


def observe_on(workers: Workers, judge_file: Path, deepface: bool, faces: Faces) -> pd.DataFrame:
    rows = range(len(faces))
    blocks = [rows[start : start + BLOCK_FACES] for start in rows[::BLOCK_FACES]]
    job = functools.partial(_observe_block, judge_file.read_bytes(), deepface)
    seen = workers.map(job, map(faces.select, blocks))
    table = pd.concat(tqdm(seen, "judge", len(blocks), unit="block"), ignore_index=True)
    by_judge = table["judge"].factorize()[0].argsort(kind="stable")
    return table.iloc[by_judge].reset_index(drop=True)


def _observe_block(judge: bytes, deepface: bool, faces: Faces) -> pd.DataFrame:
    return observe(faces, _panel(judge, deepface))


@functools.lru_cache(maxsize=1)
def _panel(judge: bytes, deepface: bool) -> list[Judge]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "judge.safetensors")
        file.write_bytes(judge)
        return judges(BuiltInJudge(load_model(file, Classifier)), deepface)
