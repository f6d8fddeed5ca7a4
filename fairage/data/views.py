"""A store's faces as the judges see them."""

from fairage.data.crops import in_own_crop
from fairage.data.faces import Faces


def in_own_frame(faces: Faces) -> Faces:
    return Faces(faces.table, in_own_crop(faces.pixels, faces.frame))
