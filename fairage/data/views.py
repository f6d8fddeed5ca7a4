"""A store's faces as the judges see them."""

from pathlib import Path

from fairage.data.crops import in_own_crop
from fairage.data.faces import Faces


def load_in_own_crop(store: Path) -> Faces:
    faces = Faces.load(store)
    return Faces(faces.table, in_own_crop(faces.pixels, faces.frame))
