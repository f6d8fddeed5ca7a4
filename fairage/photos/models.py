"""An aging model from its name or its file, with the frozen parts that it was trained on."""

from pathlib import Path
from typing import Any, NamedTuple

from fairage.core.errors import FairageError
from fairage.core.frames import OWN_FRAME
from fairage.core.shipped import SHIPPED, SHIPPED_ARMS, shipped_file
from fairage.core.tensors import read_about
from fairage.models import official
from fairage.models.sam import Sam


class AgingModel(NamedTuple):
    name: str
    sam: Sam
    frame: str  # the crop that it was trained on


def aging_model(choice: str | Path) -> AgingModel:
    """`choice` is a shipped arm's name, an arm's file from a workspace, or the official file."""
    shipped = choice in SHIPPED_ARMS
    file = shipped_file(str(choice)) if shipped else Path(choice).expanduser()
    if not file.is_file():
        raise FairageError(f"The model {choice} is neither {', '.join(SHIPPED_ARMS)}, nor a file.")
    if file.suffix != ".safetensors":
        return AgingModel(file.stem, official.load_sam(file), "ffhq")
    about = read_about(file)
    if "carry_detail" not in about:
        raise FairageError(f"{file} is no aging model. Those are in artifacts/train.")
    usual = "ffhq" if about["shape"]["trunk"]["head"] == "pyramid" else OWN_FRAME
    return AgingModel(file.stem, _with_parts(file, about), about.get("frame", usual))


def _with_parts(file: Path, about: dict[str, Any]) -> Sam:
    """A file that does not say which parts it needs is trusted only with its workspace's."""
    wanted, guided = about.get("parts"), about["shape"].get("guide_width")
    folders = [file.parent, *(above / "frozen" for above in file.resolve().parents[1:3])]
    for folder in (*folders, SHIPPED) if wanted else folders:
        for name in ("synthesis", "generator"):
            encoder, generator, teacher = (
                folder / f"{n}.safetensors" for n in ("encoder", name, "teacher")
            )
            if encoder.is_file() and generator.is_file() and (teacher.is_file() or not guided):
                sam = Sam.load(file, encoder, generator)
                if wanted in (None, sam.parts_fingerprint()):
                    return sam
    raise FairageError(
        f"{file} needs the frozen parts that it was trained with. Put the files of that "
        "run's artifacts/frozen beside it."
    )
