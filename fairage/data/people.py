"""Which images show one person: copies, equal person ids, and very like embeddings."""

from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
import pandas as pd
from tqdm import tqdm

from fairage.core.parquet import read_table, write_table
from fairage.data.cache import FaceCache
from fairage.data.copies import Groups, Pairs, joined

if TYPE_CHECKING:
    from fairage.data.embeddings import Recogniser

# dlib's own threshold, 0.6, is for one pair. Among millions of pairs it joins strangers, above
# all infants and Asian faces, which it tells apart least. So two faces must also be closer to
# each other, by a margin, than either is to the crowd: its nearest few per cent of all faces.
SAME_PERSON_BELOW, MARGIN = 0.45, 0.175
CROWD_SHARE, LEAST_CROWD, CROWD_SAMPLE = 0.02, 30, 2000
OPT_OUT = "`find_people: false`"
_BLOCK_CELLS = 1 << 24


def person_groups(
    manifest: pd.DataFrame, copies: Groups, cache: FaceCache, recogniser: Recogniser | None
) -> Groups:
    """`copies`, joined by `given_person` and, for faces without one, by the recogniser."""
    given = manifest["given_person"]
    rows = np.flatnonzero(given != "")
    first_of_person = pd.Series(rows).groupby(given.to_numpy()[rows]).transform("first")
    groups = joined(copies, np.column_stack([rows, first_of_person]).astype(np.intp))
    unnamed = np.flatnonzero(given == "")
    if recogniser is None or len(unnamed) == 0:
        return groups
    embeddings = _embeddings(manifest["sha256"].iloc[unnamed], cache, recogniser)
    return joined(groups, unnamed[same_person_pairs(embeddings)])


def same_person_pairs(embeddings: npt.NDArray[np.float32]) -> Pairs:
    count = len(embeddings)
    blocks = np.array_split(np.arange(count), count**2 // _BLOCK_CELLS + 1)
    reach = np.full(count, SAME_PERSON_BELOW, np.float32)
    crowd = embeddings[:: max(count // CROWD_SAMPLE, 1)]
    if (rank := max(round(CROWD_SHARE * len(crowd)), LEAST_CROWD)) < len(crowd):
        for rows in blocks:
            to_crowd = np.partition(_distances(embeddings[rows], crowd), rank, axis=1)[:, rank]
            reach[rows] = np.minimum(reach[rows], to_crowd - MARGIN)
    pairs = []
    for rows in filter(len, blocks):
        distances = _distances(embeddings[rows], embeddings[rows[0] :])
        close = np.argwhere(distances < np.minimum(reach[rows, None], reach[rows[0] :]))
        pairs.append(close + rows[0])
    return np.concatenate(pairs)


def _distances(
    left: npt.NDArray[np.float32], right: npt.NDArray[np.float32]
) -> npt.NDArray[np.float32]:
    squares = (left**2).sum(axis=1)[:, None] + (right**2).sum(axis=1) - 2 * left @ right.T
    return np.sqrt(squares.clip(min=0))


def _embeddings(
    hashes: pd.Series, cache: FaceCache, recogniser: Recogniser
) -> npt.NDArray[np.float32]:
    """Only faces that an earlier run did not see go through the network."""
    known: dict[str, bytes] = {}
    if cache.embeddings_file.exists():
        stored = read_table(cache.embeddings_file)
        known = dict(zip(stored["sha256"].tolist(), stored["embedding"].tolist(), strict=True))
    new = hashes[~hashes.isin(known)].drop_duplicates()
    rows = (row for pixels in cache.batches(new) for row in recogniser.embeddings(pixels))
    for sha256, row in zip(tqdm(new, "find people", unit="face", delay=1), rows, strict=True):
        known[sha256] = row.tobytes()
    table = pd.DataFrame({"sha256": hashes, "embedding": [known[sha256] for sha256 in hashes]})
    write_table(cache.embeddings_file, table)
    return np.frombuffer(b"".join(table["embedding"]), np.float32).reshape(len(hashes), -1)
