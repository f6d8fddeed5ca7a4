"""Age the faces of one photo after another, with the models loaded once."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image
from torch import Tensor

from fairage.core.device import best_device, to_images
from fairage.core.errors import FairageError
from fairage.core.labels import require_target_ages
from fairage.core.pixels import Pixels
from fairage.data.align import FaceAligner
from fairage.data.crops import KNOWN_CROPS, OWN_CROP, Box, cut, framed, in_own_crop, is_square
from fairage.lifespan.aging import lifespan
from fairage.lifespan.strips import stacked, strip
from fairage.models.classifier import Classifier
from fairage.models.sam import Style
from fairage.models.shipped import shipped_model
from fairage.photos.change import change_of, deepened
from fairage.photos.models import AgingModel, aging_model
from fairage.photos.outline import Depths, face_depths, in_frame
from fairage.photos.paste import Canvas
from fairage.photos.reading import Photo, PhotoSource, read_photo
from fairage.photos.settings import AgeSettings

WHOLE = KNOWN_CROPS[OWN_CROP]
STRIP_TILE, STRIP_ZOOM = 256, 1.6
OFFICIAL_ROWS, OFFICIAL_STYLE_ROWS = 18, (8, 9)  # as in SAM's paper


class Ager:
    def __init__(self, settings: AgeSettings | None = None) -> None:
        self.settings = settings or AgeSettings()
        self.models = _named_apart([aging_model(choice) for choice in self.settings.models])
        if self.settings.aligned and len({model.frame for model in self.models}) > 1:
            raise FairageError("These models take different crops, so no input is aligned for all.")
        self.aligner = FaceAligner()
        self.age_reader = shipped_model("selector", Classifier)  # the quickest to load
        self.styles = {model.name: self._style(model) for model in self.models}

    def open(self, source: PhotoSource) -> Portrait:
        """Find the faces to age. Raises FairageError, naming the photo, if there is none."""
        photo = read_photo(source)
        if self.settings.aligned:
            return self._aligned(photo)
        found = self._faces(photo)
        choice = self.settings.face
        if isinstance(choice, int) and choice > len(found):
            raise FairageError(f"{photo.name}: there is no face {choice}; {len(found)} found")
        from_left = sorted(found, key=lambda box: box[0, 2])
        if isinstance(choice, int):
            boxes = [from_left[choice - 1]]
        else:
            boxes = from_left if choice == "all" else found[:1]
        crops = np.stack([cut(photo.pixels, box, self.age_reader.shape.size) for box in boxes])
        return Portrait(self, photo, boxes, self._ages(crops), len(found))

    def _faces(self, photo: Photo) -> list[Box]:
        if found := self.aligner.every_face(photo.pixels):
            return found
        raise FairageError(f"{photo.name}: no face was found. It must look toward the camera")

    def _aligned(self, photo: Photo) -> Portrait:
        if not is_square(*photo.pixels.shape[:2]):
            raise FairageError(f"{photo.name}: it is not square, so it is not the model's crop")
        side = max(*(model.sam.decoder.shape.size for model in self.models), len(photo.pixels))
        if photo.pixels.shape[:2] != (side, side):
            photo = photo._replace(pixels=cut(photo.pixels, WHOLE, side))
        own = in_own_crop(photo.pixels[None], self.models[0].frame)[0]
        crops = cut(own, WHOLE, self.age_reader.shape.size)[None]
        if not self.aligner.shows_face(crops[0]):
            raise FairageError(f"{photo.name}: no face was found in the model's crop")
        return Portrait(self, photo, [WHOLE], self._ages(crops), 1)

    def _ages(self, crops: Pixels) -> list[float]:
        return self.age_reader.read(crops, both_ways=True).age_years.tolist()

    def _style(self, model: AgingModel) -> Style | None:
        if self.settings.reference is None:
            return None
        count = model.sam.decoder.shape.rows
        usual = OFFICIAL_STYLE_ROWS if count == OFFICIAL_ROWS else range(count - 3, count)
        rows = self.settings.style_rows or usual
        if not all(0 <= row < count for row in rows):
            raise FairageError(f"The code of {model.name} has the rows 0 to {count - 1}.")
        photo = read_photo(self.settings.reference)
        box = WHOLE if self.settings.aligned else framed(self._faces(photo)[0], model.frame)
        face = _images(cut(photo.pixels, box, model.sam.encoder.shape.size))
        return Style(model.sam.invert(face).codes, rows, self.settings.style_strength)


class Portrait:
    """A photo and its chosen faces, from left to right."""

    def __init__(
        self, ager: Ager, photo: Photo, boxes: list[Box], ages: list[float], faces_found: int
    ) -> None:
        self.ager, self.photo, self.boxes = ager, photo, boxes
        self.estimated_ages, self.faces_found = ages, faces_found

    @functools.cached_property
    def _depths(self) -> list[Depths]:
        return [face_depths(self.photo.pixels, box) for box in self.boxes]

    def still(self, age: int, model: int = 0) -> Image.Image:
        """The whole photo. `model` is a position in the settings' models."""
        return Image.fromarray(next(self.at_ages([age], self.ager.models[model])))

    def strip(self) -> Image.Image:
        """A row per face and model: the source, then each of the settings' ages."""
        ages, models = sorted(self.ager.settings.ages), self.ager.models
        return self.strip_of([[self.tiles(x) for x in self.at_ages(ages, m)] for m in models])

    def tiles(self, pixels: Pixels) -> list[Pixels]:
        """Each face with some of its surroundings."""
        return [cut(pixels, _around(box, pixels), STRIP_TILE) for box in self.boxes]

    def strip_of(self, tiles: Sequence[Sequence[list[Pixels]]]) -> Image.Image:
        """From `tiles` per model and age."""
        ages, rows = sorted(self.ager.settings.ages), []
        for face, source in enumerate(self.tiles(self.photo.pixels)):
            for model, by_age in zip(self.ager.models, tiles, strict=True):
                captions = [f"source, about {self.estimated_ages[face]:.0f}"]
                captions += [self.caption(model, age) for age in ages]
                rows.append(strip([source, *(t[face] for t in by_age)], captions, STRIP_TILE))
        return stacked(rows)

    def caption(self, model: AgingModel, age: float) -> str:
        return f"{model.name}, {age:.0f}" if len(self.ager.models) > 1 else f"{age:.0f}"

    def at_ages(
        self,
        ages: Sequence[float],
        model: AgingModel,
        canvas: Pixels | None = None,
        anchors: Sequence[float] | None = None,
    ) -> Iterator[Pixels]:
        """The photo, or `canvas`, a resized copy of it, at each age. `anchors` as in `lifespan`."""
        try:
            require_target_ages(sorted(set(ages)))
        except ValueError as error:
            raise FairageError(str(error)) from None
        canvas = self.photo.pixels if canvas is None else canvas
        settings, sam, faces = self.ager.settings, model.sam, []
        for face, (own_box, now) in enumerate(zip(self.boxes, self.estimated_ages, strict=True)):
            box = own_box if settings.aligned else framed(own_box, model.frame)
            seen, full = (
                cut(self.photo.pixels, box, n.shape.size) for n in (sam.encoder, sam.decoder)
            )
            depths = np.ones((*full.shape[:2], 1), np.float32)  # all of an aligned crop may change
            if not settings.aligned:
                depths = in_frame(self._depths[face], model.frame, len(full))
            place = Canvas(canvas, box, full, depths)
            style, exact = self.ager.styles[model.name], settings.precision == "float32"
            aging = lifespan(sam, _images(seen), ages, style, anchors, exact)
            faces.append((place, aging, _images(seen), _images(full), now))
        for age in ages:
            pixels = canvas.copy()
            for place, aging, source, full_source, now in faces:
                change = change_of(next(aging), source, full_source, age - now)
                place.paint(pixels, change if settings.aligned else deepened(change, now, age))
            yield pixels


def _around(box: Box, photo: Pixels) -> Box:
    """An upright box, moved and shrunk until it lies inside the photo."""
    half_side = min(STRIP_ZOOM * np.hypot(*box[0, :2]), 1)
    room = np.array(photo.shape[1::-1]) / min(photo.shape[:2]) - half_side
    return np.column_stack([np.eye(2) * half_side, box[:, 2].clip(-room, room)])


def _images(crop: Pixels) -> Tensor:
    return to_images(crop[None], best_device())


def _named_apart(models: list[AgingModel]) -> list[AgingModel]:
    """Their names become folders, so two runs' fair.safetensors must not share one."""
    names = [model.name.casefold() for model in models]
    return [
        model._replace(name=f"{model.name}-{place}") if names.count(name) > 1 else model
        for place, (model, name) in enumerate(zip(models, names, strict=True), start=1)
    ]
