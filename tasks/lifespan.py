"""Stage: age test faces of every group with one arm."""

from pathlib import Path

from fairage.core.storage import atomic
from fairage.data.faces import Faces
from fairage.lifespan.aging import LifespanSettings, age_test_faces
from fairage.lifespan.strips import group_strips, stacked
from fairage.models.sam import Sam
from tasks import paths
from tasks.stage import in_preset, run, setting


def main(arm: str) -> None:
    real = Faces.load(paths.store("real"))
    aged_with(paths.age_encoder(arm), real, paths.strips(arm)).save(paths.aged(arm))


def aged_with(age_encoder: Path, real: Faces, strips: Path) -> Faces:
    """Also draws the strips."""
    sam = Sam.load(age_encoder, paths.frozen("encoder"), paths.frozen("synthesis"))
    aged = age_test_faces(sam, real, setting(in_preset("lifespan"), LifespanSettings))
    with atomic(strips) as scratch:
        stacked([strip.picture for strip in group_strips(real, aged)]).save(scratch)
    return aged


if __name__ == "__main__":
    run(main)
