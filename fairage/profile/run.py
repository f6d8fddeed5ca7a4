"""`fairage profile`, from the sources to the files that it writes."""

from pathlib import Path

from fairage.core.errors import FairageError
from fairage.core.parquet import read_table, write_table
from fairage.core.storage import write_csv
from fairage.data.files import CACHE_FOLDER
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.profile.measure import Profile, measure
from fairage.profile.settings import ProfileSettings
from fairage.profile.write import write_profile


def profile(
    *sources: str | Path,
    out: str | Path,
    reading: IngestSettings | None = None,
    settings: ProfileSettings | None = None,
) -> Profile:
    """Read the sources, and write their manifest, their rejected files and a report into `out`.

    A source is a folder, an archive, a Parquet file of images, an `s3://` prefix or a label
    table. A broken limit is no error here: it is listed in the result's `broken_limits`.
    """
    out, names = Path(out).expanduser(), list(map(str, sources))
    if out.resolve() in (Path(name).expanduser().resolve() for name in names):
        raise FairageError(f"{out} is a source. Write the profile to a folder of its own.")
    manifest_file = out / "manifest.parquet"
    earlier = read_table(manifest_file) if manifest_file.exists() else None
    dataset = ingest(names, reading or IngestSettings(), out / CACHE_FOLDER, earlier)
    write_table(manifest_file, dataset.manifest)
    write_csv(out / "rejected.csv", dataset.rejected[["file", "reason"]])
    faces = dataset.batches(dataset.manifest)
    result = measure(dataset.manifest, dataset.rejected, faces, settings or ProfileSettings())
    write_profile(result, out)
    return result
