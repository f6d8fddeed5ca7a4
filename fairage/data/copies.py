"""Near copies: images whose small grey thumbnails correlate almost perfectly."""

import numpy as np
import numpy.typing as npt
from scipy.fft import dct
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

THUMBNAIL_SIDE = 16
COPY_CORRELATION = 0.99
_BLOCK_ROWS, _BLOCK_PAIRS = 2048, 2**25  # bound the correlations held at once
# A pair that only just counts as copies meets in about four rounds of ten; a closer one, in more.
_ROUNDS, _WINDOW, _SKETCH_DIM, _KEY_BITS = 24, 64, 32, 24

Thumbnails = npt.NDArray[np.float32]  # (n, 16, 16), each of mean 0 and length 1
Pairs = npt.NDArray[np.intp]  # (n, 2)
Groups = npt.NDArray[np.int32]  # a group number per image


def thumbnails(pixels: npt.NDArray[np.uint8]) -> Thumbnails:
    """From (n, side, side, 3), where side is a multiple of 16."""
    count, block = len(pixels), pixels.shape[1] // THUMBNAIL_SIDE
    rows = pixels.reshape(count, THUMBNAIL_SIDE, block, THUMBNAIL_SIDE, block * 3)
    grey = rows.sum(axis=2, dtype=np.uint16).astype(np.float32) @ np.ones(block * 3, np.float32)
    grey -= grey.mean(axis=(1, 2), keepdims=True)
    grey /= np.linalg.norm(grey, axis=(1, 2), keepdims=True).clip(min=1e-6)
    return np.asarray(grey, dtype=np.float32)


def nearest_correlations(left: Thumbnails, right: Thumbnails) -> npt.NDArray[np.float32]:
    """Of each on the left with the most like it on the right, or its mirror image."""
    others = np.concatenate([right, right[:, :, ::-1]]).reshape(-1, THUMBNAIL_SIDE**2)
    blocks = np.array_split(
        left.reshape(len(left), -1), len(left) * len(others) // _BLOCK_PAIRS + 1
    )
    return np.concatenate([(block @ others.T).max(axis=1, initial=-1) for block in blocks])


def joined(groups: Groups, pairs: Pairs) -> Groups:
    """`groups`, with the groups of each pair of images made one."""
    links = coo_array((np.ones(len(pairs), bool), tuple(groups[pairs].T)), (len(groups),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][groups], dtype=np.int32)


def copy_groups(small: Thumbnails) -> Groups:
    """Chains of near copies share a group. Takes time in proportion to the number of images.

    Each round sorts the images by the sides of some random planes that they lie on (Charikar
    2002), and compares only those that end up close together.
    """
    count, random = len(small), np.random.default_rng(0)
    groups = np.arange(count, dtype=np.int32)
    sketches = _sketches(small)
    half_energy = (sketches**2).sum(axis=1) / 2 - (1 - COPY_CORRELATION) / 2 - 1e-5
    # The product of a row of each is above 0 where two sketches are close enough for copies.
    left = np.column_stack([sketches, -half_energy, np.ones(count, np.float32)])
    right = np.column_stack([sketches, np.ones(count, np.float32), -half_energy])
    later = np.triu(np.ones((_WINDOW, _WINDOW), bool), k=1)
    for _ in range(_ROUNDS):
        sides = sketches @ random.standard_normal((_SKETCH_DIM, _KEY_BITS), np.float32) > 0
        order = np.argsort(sides.astype(np.float32) @ 2 ** np.arange(_KEY_BITS, dtype=np.float32))
        shifted = np.roll(order, random.integers(_WINDOW))
        windows = np.resize(shifted, (-(-count // _WINDOW), _WINDOW))
        copies = []
        for block in np.array_split(windows, -(-len(windows) // 256)):
            close = (left[block] @ right[block].transpose(0, 2, 1) > 0) & later
            window, first, second = np.unravel_index(np.flatnonzero(close), close.shape)
            pairs = np.column_stack([block[window, first], block[window, second]])
            pairs = pairs[groups[pairs[:, 0]] != groups[pairs[:, 1]]]
            copies.append(pairs[_are_copies(small, pairs)])
        if len(found := np.concatenate(copies)):
            groups = joined(groups, found)
    return groups


def _sketches(small: Thumbnails) -> npt.NDArray[np.float32]:
    """The lowest frequencies, without the signs that a mirror changes.

    Two sketches are never further apart than their thumbnails, mirrored or not.
    """
    waves = dct(np.eye(THUMBNAIL_SIDE, dtype=np.float32), norm="ortho")
    frequency = np.add.outer(*[np.arange(THUMBNAIL_SIDE) ** 2] * 2).ravel()
    lowest = frequency.argsort(kind="stable")[1 : _SKETCH_DIM + 1]
    sketches = small.reshape(len(small), -1) @ np.kron(waves, waves)[:, lowest]
    sketches = np.where(lowest % 2, abs(sketches), sketches)
    return np.asarray(sketches - sketches.mean(axis=0), dtype=np.float32)


def _are_copies(small: Thumbnails, pairs: Pairs) -> npt.NDArray[np.bool_]:
    verdicts = []
    for part in np.array_split(pairs, len(pairs) // _BLOCK_ROWS + 1):
        first, second = small[part[:, 0]], small[part[:, 1]]
        both_ways = [np.einsum("nij,nij->n", first, view) for view in (second, second[:, :, ::-1])]
        verdicts.append(np.maximum(*both_ways) > COPY_CORRELATION)
    return np.concatenate(verdicts)
