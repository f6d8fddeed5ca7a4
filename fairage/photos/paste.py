"""Put an aged face back into its photo, at the photo's own resolution.

The model's picture is not pasted. What it changed is: a movement, and a change of colour. Both
are smooth enough to enlarge, and the photo's finer detail rides along on them.
"""

from typing import NamedTuple

import cv2
import numpy as np
import numpy.typing as npt

from fairage.core.pixels import Pixels
from fairage.data.crops import Box, crop_to_image

Values = npt.NDArray[np.float32]

# How far inside the face's outline a change reaches its full strength, in half-sides. A change of
# tone needs a long way, or it shows as a seam; a wrinkle does not.
FINE_FADE, BROAD_FADE = 0.15, 0.3
BROAD_BLUR = 0.06  # of the crop's side
FULL_COLOUR_SPREAD = 4.0  # in levels; a grey or sepia photo has less, and is given no colour


class Change(NamedTuple):
    """What a model did to a crop. Each is (side, side, channels)."""

    colour: Values  # in levels, to add after the movement
    detail: Values  # the factor on detail that is too fine for the model to see
    flow: Values  # where each pixel comes from, right and down, in the crop's pixels


class Canvas:
    """One face's place in one photo. What serves every age is computed once."""

    def __init__(self, photo: Pixels, box: Box, crop: Pixels, depths: Values) -> None:
        """`crop` is `box` cut from the photo. `depths`: how far inside the face each pixel is."""
        side = len(crop)
        self.to_photo = crop_to_image(photo.shape, box, side)
        corners = np.array([[0, 0, side, side], [0, side, 0, side], [1, 1, 1, 1]])
        reached, limits = self.to_photo @ (corners - [[0.5], [0.5], [0]]), photo.shape[1::-1]
        left, top = np.floor(reached.min(axis=1)).clip(0, limits).astype(int)
        right, bottom = (np.ceil(reached.max(axis=1)) + 1).clip(0, limits).astype(int)
        self.region, self.size = np.s_[top:bottom, left:right], (right - left, bottom - top)
        self.to_photo[:, 2] -= (left, top)
        self.fine_mask, self.broad_mask = (_mask(depths, f) for f in (FINE_FADE, BROAD_FADE))
        self.touched = self._enlarged(self.fine_mask, cv2.INTER_LINEAR) > 0
        self.detail = photo[self.region] - self._enlarged(crop.astype(np.float32))
        self.places = np.indices(self.size[::-1], np.float32)[::-1].transpose(1, 2, 0)
        self.colourful = min(_colour_spread(crop) / FULL_COLOUR_SPREAD, 1.0)

    def paint(self, photo: Pixels, change: Change) -> None:
        """In place. No pixel outside the face's outline is touched."""
        grey = change.colour.mean(axis=2, keepdims=True)
        colour = grey + self.colourful * (change.colour - grey)
        broad = cv2.GaussianBlur(colour, (0, 0), BROAD_BLUR * len(colour))
        colour = (colour - broad) * self.fine_mask + broad * self.broad_mask
        more_detail = self._enlarged((change.detail - 1) * self.fine_mask, cv2.INTER_LINEAR)
        flow = (change.flow * self.broad_mask) @ self.to_photo[:, :2].T.astype(np.float32)
        origins = self.places + self._enlarged(flow, cv2.INTER_LINEAR)

        def moved(values: npt.NDArray[np.generic]) -> Values:
            whole = values.astype(np.float32)
            return np.asarray(
                cv2.remap(whole, origins, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
            )

        aged = moved(photo[self.region]) + more_detail * moved(self.detail) + self._enlarged(colour)
        np.copyto(photo[self.region], aged.round().clip(0, 255), "unsafe", where=self.touched)

    def _enlarged(self, values: Values, how: int = cv2.INTER_CUBIC) -> Values:
        edge = cv2.BORDER_REPLICATE
        larger = cv2.warpAffine(values, self.to_photo, self.size, flags=how, borderMode=edge)
        return np.atleast_3d(larger).astype(np.float32, copy=False)


def _mask(depths: Values, fade: float) -> Values:
    inside = (depths / fade).clip(0, 1)
    return np.asarray(inside**2 * (3 - 2 * inside), np.float32)


def _colour_spread(crop: Pixels) -> float:
    """Of the colour that brightness does not predict."""
    values = crop.reshape(-1, 3).astype(float)
    grey = values.mean(axis=1)
    curve = np.vander(grey / 255, 3)
    rest = values - curve @ np.linalg.lstsq(curve, values)[0]
    return float(np.sqrt((rest**2).sum(axis=1).mean()))
