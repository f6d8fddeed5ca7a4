"""Near copies: images whose small grey thumbnails correlate almost perfectly."""

import numpy as np
import numpy.typing as npt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

THUMBNAIL_SIDE = 16
COPY_CORRELATION = 0.99
_BLOCK_ROWS = 2048  # bounds the correlation matrix held at once

Thumbnails = npt.NDArray[np.float32]  # (n, 16, 16), each of mean 0 and length 1


def thumbnails(pixels: npt.NDArray[np.uint8]) -> Thumbnails:
    """From (n, side, side, 3), where side is a multiple of 16."""
    count, block = len(pixels), pixels.shape[1] // THUMBNAIL_SIDE
    rows = pixels.reshape(count, THUMBNAIL_SIDE, block, THUMBNAIL_SIDE, block * 3)
    grey = rows.sum(axis=2, dtype=np.uint16).sum(axis=3, dtype=np.float32)
    grey -= grey.mean(axis=(1, 2), keepdims=True)
    grey /= np.linalg.norm(grey, axis=(1, 2), keepdims=True).clip(min=1e-6)
    return np.asarray(grey, dtype=np.float32)


def copy_pairs(left: Thumbnails, right: Thumbnails) -> npt.NDArray[np.intp]:
    """Rows (i, j) where left[i] is a near copy of right[j] or of its mirror image."""
    flat = left.reshape(len(left), THUMBNAIL_SIDE**2)
    pairs = [np.empty((0, 2), dtype=np.intp)]
    for view in (right, right[:, :, ::-1]):  # training flips faces, so a mirrored copy leaks too
        others = view.reshape(len(right), THUMBNAIL_SIDE**2)
        for start in range(0, len(flat), _BLOCK_ROWS):
            close = flat[start : start + _BLOCK_ROWS] @ others.T > COPY_CORRELATION
            rows, columns = np.unravel_index(np.flatnonzero(close), close.shape)
            pairs.append(np.column_stack([rows + start, columns]))
    return np.concatenate(pairs)


def copy_groups(small: Thumbnails) -> npt.NDArray[np.int32]:
    """A group number per image. Chains of near copies share one."""
    rows, columns = copy_pairs(small, small).T
    links = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(len(small),) * 2)
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int32)
