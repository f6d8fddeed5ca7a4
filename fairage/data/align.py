"""Find the face in a photo, and the box that puts it in the models' crop.

dlib's frontal detector proposes faces. The shipped aligner moves each box onto the crop, and
drops the proposals that are no face.
"""

import contextlib
import copy
import functools
from collections.abc import Iterable, Iterator, Sequence

import cv2
import dlib
import numpy as np
import numpy.typing as npt
import torch
from torch import Tensor

from fairage.core.device import best_device, image_batches, to_images
from fairage.core.pixels import Pixels
from fairage.data.crops import FACE_ABOVE_LOGIT, KNOWN_CROPS, NO_FACE, OWN_CROP, Box, cut, is_square
from fairage.models.aligner import Aligner, within
from fairage.models.shipped import shipped_model

SEVERAL_FACES = f"{NO_FACE} that stands out: there are several of about one size"
REFINEMENTS = 3
SEARCH_SIDES = (320, 640, 1600)  # the photo's longer side; dlib finds faces from about 70 pixels
RIVAL_SIZE = 0.7  # of the largest face's side
_LOWERED_THRESHOLD = -0.4  # dlib's own, 0, loses dark and turned faces; the aligner checks these
_DETECTOR_TO_CROP = 1.07
_VIEW_SIDE = 64
_SAME_CROP, _STEADY_CROP, _SAME_PLACE = 0.05, 0.1, 0.15  # in the crop's half-sides

_stored_detector = functools.cache(dlib.get_frontal_face_detector)
_idle_detectors: list[dlib.fhog_object_detector] = []  # reused, as dlib leaks at each copy


@contextlib.contextmanager
def frontal_detector() -> Iterator[dlib.fhog_object_detector]:
    """Lends one. A detector keeps the image that it scans, so threads must not share it."""
    try:
        detector = _idle_detectors.pop()
    except IndexError:
        detector = copy.copy(_stored_detector())
    yield detector
    _idle_detectors.append(detector)


class FaceAligner:
    def __init__(self) -> None:
        self.model = shipped_model("aligner", Aligner)

    @torch.no_grad()
    def face_logits(self, batches: Iterable[Pixels]) -> npt.NDArray[np.float32]:
        """For batches (n, side, side, 3) that are in the models' crop."""
        logits = [self._read(x)[0] for crops in batches for x in image_batches(crops, 128)]
        return torch.cat(logits).cpu().numpy()

    def known_crop(self, squares: Sequence[Pixels]) -> str | None:
        """The name in KNOWN_CROPS of the crop that nearly all these images share, if any."""
        misfits = {}
        for name, box in KNOWN_CROPS.items():
            faces, boxes = self._refined(squares, [box] * len(squares))
            errors = (boxes[faces] - box) / box[0, 0]
            if faces.mean() >= 0.7 and np.median(abs(errors).max(axis=(1, 2))) < _STEADY_CROP:
                misfits[name] = abs(np.median(errors, axis=0)).max()
        best = min(misfits, key=misfits.__getitem__, default=None)
        return best if best and misfits[best] < _SAME_CROP else None

    def is_own_crop(self, square: Pixels) -> bool:
        """Whether one image is in the crop already, and so must not be cropped again."""
        faces, boxes = self._refined([square], [KNOWN_CROPS[OWN_CROP]])
        return bool(faces[0] and abs(boxes[0] - KNOWN_CROPS[OWN_CROP]).max() < 1.5 * _STEADY_CROP)

    def same_place(self, first: Pixels, second: Pixels, box: Box) -> bool:
        """Whether the face that `first` shows near `box` is at the same place in `second`."""
        faces, boxes = self._refined([first, second], [box, box])
        near = abs(boxes[0] - boxes[1]).max() < _SAME_PLACE * _side(box)
        return bool(not faces[0] or (faces[1] and near))

    def shows_face(self, crop: Pixels) -> bool:
        return bool(self.face_logits([crop[None]])[0] > FACE_ABOVE_LOGIT)

    def main_face(self, photo: Pixels) -> Box:
        """The largest face. Raises ValueError if there is none, or if it has a rival."""
        for side in _search_sides(photo):
            if boxes := self._faces(photo, side):
                if len(boxes) > 1 and _side(boxes[1]) > RIVAL_SIZE * _side(boxes[0]):
                    raise ValueError(SEVERAL_FACES)
                return boxes[0]
        raise ValueError(NO_FACE)

    def every_face(self, photo: Pixels) -> list[Box]:
        """Largest first. A photo that is the models' crop is not cropped again."""
        if is_square(*photo.shape[:2]) and self.is_own_crop(photo):
            return [KNOWN_CROPS[OWN_CROP]]
        return _distinct(box for side in _search_sides(photo) for box in self._faces(photo, side))

    def _faces(self, photo: Pixels, longer_side: int) -> list[Box]:
        """Largest first."""
        scale, margin = longer_side / max(photo.shape), longer_side // 8
        if scale * min(photo.shape[:2]) < _VIEW_SIDE / 2:
            return []
        grey = cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        padded = np.pad(grey, margin, mode="edge")  # or a face that fills the frame is missed
        with frontal_detector() as detector:
            found = detector.run(padded, 0, _LOWERED_THRESHOLD)[0]
        if not found:
            return []
        middle, half_side = np.array(padded.shape[::-1]) / 2, min(grey.shape) / 2
        proposals = [
            np.column_stack([np.eye(2) * _DETECTOR_TO_CROP * r.width() / 2, centre]) / half_side
            for r in found
            for centre in [np.array([r.dcenter().x, r.dcenter().y]) - middle]
        ]
        faces, boxes = self._refined([photo] * len(proposals), proposals)
        return _distinct(boxes[faces])

    @torch.no_grad()
    def _refined(
        self, images: Sequence[Pixels], starts: Sequence[Box]
    ) -> tuple[npt.NDArray[np.bool_], Box]:
        """Whether each start leads to a face, and the boxes that they lead to."""
        boxes = np.stack(starts)
        for _ in range(REFINEMENTS):
            crops = np.stack([cut(*pair, _VIEW_SIDE) for pair in zip(images, boxes, strict=True)])
            logits, moves = self._read(to_images(crops, best_device()))
            boxes = within(torch.tensor(boxes), moves.cpu().double()).numpy()
        return logits.cpu().numpy() > FACE_ABOVE_LOGIT, boxes

    def _read(self, crops: Tensor) -> tuple[Tensor, Tensor]:
        whole = torch.eye(2, 3, device=crops.device).expand(len(crops), -1, -1)
        return self.model(self.model.views(crops, whole))


def _side(box: Box) -> float:
    return float(np.hypot(*box[0, :2]))


def _search_sides(photo: Pixels) -> Iterator[int]:
    for side in SEARCH_SIDES:
        yield side
        if side >= 2 * max(photo.shape):
            return


def _distinct(boxes: Iterable[Box]) -> list[Box]:
    """Largest first, without those whose middle lies in a larger one."""
    distinct: list[Box] = []
    for box in sorted(boxes, key=_side, reverse=True):
        if all(np.hypot(*(box - other)[:, 2]) > _side(other) for other in distinct):
            distinct.append(box)
    return distinct
