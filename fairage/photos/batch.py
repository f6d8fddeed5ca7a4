"""Age photos and folders of them, one at a time, each into a folder of its own."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from fairage.core.errors import FairageError
from fairage.core.storage import write_json
from fairage.data.files import IMAGE_SUFFIXES
from fairage.photos.ager import Ager, Portrait
from fairage.photos.reading import PhotoSource, name_of
from fairage.photos.settings import AgeSettings
from fairage.photos.writing import save_animation, save_picture

ABOUT = "fairage.json"  # says which photo a folder is from, and marks it as an output
LONGEST_STEM_BYTES = 200


class AgedPhoto(NamedTuple):
    name: str
    folder: Path | None = None  # None if it could not be aged
    estimated_ages: Sequence[float] = ()  # of the aged faces, from left to right
    faces_found: int = 0
    problem: str = ""


def age(
    *photos: PhotoSource, out: str | Path, settings: AgeSettings | None = None
) -> list[AgedPhoto]:
    """Write each photo's stills and strip into a folder of its own in `out`.

    A photo is a path, a folder, a Pillow image or an array.
    """
    return list(age_each(photos, Path(out).expanduser(), settings or AgeSettings()))


def age_each(
    sources: Sequence[PhotoSource], out: Path, settings: AgeSettings
) -> Iterator[AgedPhoto]:
    """A photo that cannot be aged comes with its `problem`, and the rest go on."""
    ager = Ager(settings)
    for source in _photos(sources):
        try:
            portrait = ager.open(source)
        except FairageError as error:
            yield AgedPhoto(name_of(source), problem=str(error))
            continue
        folder = _claimed(out, portrait)
        _write(portrait, folder)
        yield AgedPhoto(portrait.photo.name, folder, portrait.estimated_ages, portrait.faces_found)


def _photos(sources: Sequence[PhotoSource]) -> Iterator[PhotoSource]:
    for source in sources:
        if isinstance(source, str | Path) and (folder := Path(source).expanduser()).is_dir():
            yield from _walk(folder)
        else:
            yield source


def _walk(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir() and not path.is_symlink() and not (path / ABOUT).exists():
            yield from _walk(path)
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            yield path


def _claimed(out: Path, portrait: Portrait) -> Path:
    """The folder named for the photo's stem. If another has that, its name also gets the hash."""
    digest = hashlib.sha256(portrait.photo.pixels.tobytes()).hexdigest()
    stem = Path(portrait.photo.name).stem.strip(". ") or "image"
    stem = stem.encode(errors="replace")[:LONGEST_STEM_BYTES].decode(errors="ignore")
    folder = next(
        (f for f in (out / stem, out / f"{stem}-{digest[:8]}") if _is_free(f, digest)),
        out / digest,
    )
    ages = [round(age, 1) for age in portrait.estimated_ages]
    write_json(folder / ABOUT, {"synthetic": True, "source_sha256": digest, "estimated_ages": ages})
    return folder


def _is_free(folder: Path, digest: str) -> bool:
    try:
        return bool(json.loads((folder / ABOUT).read_bytes())["source_sha256"] == digest)
    except OSError, ValueError, KeyError, TypeError:
        return not folder.exists()


def _write(portrait: Portrait, folder: Path) -> None:
    settings, models = portrait.ager.settings, portrait.ager.models
    ages, profile, tiles = sorted(settings.ages), portrait.photo.colour_profile, []
    for model in models:
        own = folder / model.name if len(models) > 1 else folder
        by_age = []
        for age, pixels in zip(ages, portrait.at_ages(ages, model), strict=True):
            save_picture(own / f"age_{age:03}.png", Image.fromarray(pixels), profile)
            by_age.append(portrait.tiles(pixels))
        tiles.append(by_age)
    save_picture(folder / "strip.png", portrait.strip_of(tiles), profile)
    for wanted, suffix in ((settings.video, "mp4"), (settings.gif, "gif")):
        if wanted:
            save_animation(folder / f"lifespan.{suffix}", portrait)
