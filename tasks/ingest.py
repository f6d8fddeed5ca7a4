"""Stage: decode the source into the store, and split it."""

from pathlib import Path

from fairage.core.storage import read_table, write_csv, write_table
from fairage.data.ingest import IngestSettings, ingest
from tasks import paths
from tasks.stage import in_preset, run, setting


def main() -> None:
    settings = setting(in_preset("ingest"), IngestSettings)
    earlier = read_table(paths.MANIFEST) if paths.MANIFEST.exists() else None
    faces, rejected = ingest(setting("source", Path), settings, earlier)
    faces.save(paths.store("real"))
    write_table(paths.MANIFEST, faces.table)
    write_csv(paths.REJECTED, rejected)
    print(f"{len(faces):,} faces read; {len(rejected):,} files set aside in {paths.REJECTED}")


if __name__ == "__main__":
    run(main)
