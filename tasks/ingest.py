"""Stage: read the sources into the store, and split it."""

from fairage.core.labels import RACES
from fairage.core.parquet import read_table, write_table
from fairage.core.storage import write_csv
from fairage.data.ingest import ingest
from fairage.data.settings import IngestSettings
from fairage.data.store import write_store
from tasks import paths
from tasks.cluster import cluster_workers
from tasks.stage import in_preset, run, setting, sources


def main(*_more_sources: str) -> None:
    """DVC puts `more_sources` in the command, so that a change to the list reruns the stage."""
    settings = setting(in_preset("ingest"), IngestSettings)
    earlier = read_table(paths.MANIFEST) if paths.MANIFEST.exists() else None
    vocabulary = None if settings.own_races else RACES
    with cluster_workers() as cluster:
        dataset = ingest(sources(), settings, paths.FACE_CACHE, earlier, vocabulary, cluster)
    write_store(paths.store("real"), dataset, settings.own_races)
    write_table(paths.MANIFEST, dataset.manifest)
    write_table(paths.REJECTED.with_suffix(".parquet"), dataset.rejected)
    write_csv(paths.REJECTED, dataset.rejected[["file", "reason"]])
    faces, others = len(dataset.manifest), len(dataset.rejected)
    print(f"{faces:,} faces read; {others:,} files set aside in {paths.REJECTED}")


if __name__ == "__main__":
    run(main)
