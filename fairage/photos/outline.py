"""Where a face ends. A narrow or turned face leaves background inside the models' crop."""

import cv2
import numpy as np
import numpy.typing as npt

from fairage.core.frames import OWN_CROP_IN
from fairage.core.pixels import Pixels
from fairage.data.crops import Box, cut

Depths = npt.NDArray[np.float32]

# Lengths are in half-sides of the models' crop, from its middle.
VIEW, VIEW_SIDE = 1.5, 96
SURELY_FACE = ((-0.45, -0.55), (0.45, -0.55), (0.45, -0.1), (0.3, 0.6), (-0.3, 0.6), (-0.45, -0.1))
FOREHEAD = ((-0.45, -0.95), (0.45, -0.95))  # GrabCut often gives it to the skin above the crop
# Above the nose nothing changes: without the brow loss, a model can paint a bindi there.
SPARED_AT, SPARED_RADII = -0.72, (0.1, 0.22)
JAW_NARROWING = 0.2
GRABCUT_ROUNDS = 2
LEAST_SHARE = 0.6  # of the oval; less means that GrabCut took a shadow for background


def face_depths(photo: Pixels, box: Box) -> Depths:
    """(VIEW_SIDE, VIEW_SIDE): how far inside the outline each place of the view lies, or 0.

    The outline is the convex hull of what GrabCut (Rother et al. 2004) finds, within an oval.
    """
    x, y = np.meshgrid(*[_places(VIEW_SIDE) * VIEW] * 2)
    radius = (abs(x / (1 - JAW_NARROWING * y.clip(0, 1) ** 2)) ** 3 + abs(y) ** 3) ** (1 / 3)
    oval = radius < 0.98
    classes = np.where(radius < 0.85, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    classes[(radius > 1.15) & (abs(x) > 0.6)] = cv2.GC_BGD  # above and below is more skin
    core, forehead = (
        ((np.array(points) / VIEW + 1) * VIEW_SIDE / 2).astype(np.int32)
        for points in (SURELY_FACE, FOREHEAD)
    )
    cv2.fillConvexPoly(classes, core, (cv2.GC_FGD,))
    cv2.setRNGSeed(0)
    view = cut(photo, box * [VIEW, VIEW, 1], VIEW_SIDE)
    behind, before = np.zeros((2, 1, 65))  # its colour models, which it fills
    cv2.grabCut(view, classes, (0, 0, 0, 0), behind, before, GRABCUT_ROUNDS, cv2.GC_INIT_WITH_MASK)
    found = np.isin(classes, (cv2.GC_FGD, cv2.GC_PR_FGD)) & oval
    pieces = cv2.connectedComponents(found.astype(np.uint8))[1]
    face = np.zeros_like(classes)
    points = cv2.findNonZero((pieces == pieces[VIEW_SIDE // 2, VIEW_SIDE // 2]).astype(np.uint8))
    cv2.fillConvexPoly(face, cv2.convexHull(np.vstack([points.reshape(-1, 2), forehead])), (1,))
    if face.sum() < LEAST_SHARE * oval.sum():
        face |= radius < 0.85
    face[np.hypot(x / SPARED_RADII[0], (y - SPARED_AT) / SPARED_RADII[1]) < 1] = 0
    pixels = cv2.distanceTransform(face, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.asarray((pixels - 0.5).clip(min=0) * 2 * VIEW / VIEW_SIDE, np.float32)


def in_frame(depths: Depths, frame: str, side: int) -> Depths:
    """(side, side, 1), over a crop in `frame`. Its own edge counts as outside."""
    half_side, right, down = OWN_CROP_IN[frame]
    along = [
        ((_places(side) - shift) / half_side / VIEW + 1) * VIEW_SIDE / 2 for shift in (right, down)
    ]
    x, y = np.meshgrid(*(places.astype(np.float32) - 0.5 for places in along))
    sampled = np.asarray(cv2.remap(depths, x, y, cv2.INTER_LINEAR), np.float32)
    return np.pad(sampled[1:-1, 1:-1], 1)[..., None]


def _places(side: int) -> npt.NDArray[np.float64]:
    return np.asarray((np.arange(side) + 0.5) * 2 / side - 1, np.float64)
