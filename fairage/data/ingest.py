"""Read a source into faces with labels and a split, and list what was set aside."""

import hashlib
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from tqdm import tqdm

from fairage.core.errors import FairageError
from fairage.core.labels import age_band
from fairage.core.settings import Settings
from fairage.data.copies import copy_groups, thumbnails
from fairage.data.decode import decode_face
from fairage.data.faces import Faces
from fairage.data.names import labels_from_name
from fairage.data.sources import source_files
from fairage.data.splits import SplitSettings, assign_splits

MAX_FILE_BYTES = 100_000_000
SIZES = (32, 64, 128, 256)
_BAD_FILE = (
    ValueError,
    OSError,
    SyntaxError,  # how Pillow reports a broken PNG
    Image.DecompressionBombError,
    RuntimeError,  # how zipfile reports an encrypted entry
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True, kw_only=True)
class IngestSettings(Settings):
    size: int
    split: SplitSettings

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise ValueError(f"size must be one of {SIZES}, not {self.size}")


def ingest(
    source: Path, settings: IngestSettings, earlier_manifest: pd.DataFrame | None = None
) -> tuple[Faces, pd.DataFrame]:
    """Return the usable faces, and a table (`file`, `reason`) of every other file.

    Images in `earlier_manifest` keep their split, unless it was made with other settings.
    """
    faces, rejected = _read_faces(source, settings.size)
    manifest = faces.table
    manifest["age_band"] = age_band(manifest["age"])
    # With no person ids in the data, a group of near copies stands for one person.
    groups = copy_groups(thumbnails(faces.pixels))
    first_hash = manifest["sha256"].groupby(groups).transform("min")
    manifest["person"] = first_hash.str[:16]
    manifest.attrs["settings"] = asdict(settings)
    earlier = {}
    if earlier_manifest is not None and earlier_manifest.attrs["settings"] == asdict(settings):
        earlier = dict(zip(earlier_manifest["sha256"], earlier_manifest["split"], strict=True))
    manifest["split"] = assign_splits(manifest, settings.split, earlier)
    manifest["synthetic"] = False
    return faces, rejected


def _read_faces(source: Path, size: int) -> tuple[Faces, pd.DataFrame]:
    rows, pixels, refusals = [], [], []
    for file in tqdm(source_files(source), desc="ingest", unit=" files", mininterval=1):
        name = file.name.encode(errors="backslashreplace").decode()  # Parquet holds only UTF-8
        try:
            labels = labels_from_name(name)
            if file.size_bytes > MAX_FILE_BYTES:
                raise ValueError(f"the file is above the limit of {MAX_FILE_BYTES:,} bytes")
            content = file.read()
            pixels.append(decode_face(content, size))
        except _BAD_FILE as error:
            refusals.append((name, str(error)))
        else:
            sha256 = hashlib.sha256(content).hexdigest()
            rows.append({"file": name, **labels._asdict(), "sha256": sha256})
    rejected = pd.DataFrame(sorted(refusals), columns=["file", "reason"])
    if not rows:
        cause = f"most often, {rejected['reason'].mode()[0]}" if refusals else "it has no files"
        raise FairageError(f"{source} has no usable face: {cause}.")
    faces = Faces(pd.DataFrame(rows), np.stack(pixels))
    # Sorted, so that a folder and an archive of it give the same store.
    return faces.select(faces.table.sort_values(["file", "sha256"]).index), rejected
