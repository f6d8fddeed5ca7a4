"""How sources are read."""

from dataclasses import dataclass, field
from typing import Literal

from fairage.core.frames import OWN_FRAME, Frame
from fairage.core.settings import Settings
from fairage.data.crops import CropName
from fairage.data.splits import SplitSettings

SIZES = (32, 64, 128, 256)

Column = Literal["file", "age", "gender", "race", "person", "split"]


@dataclass(frozen=True, kw_only=True)
class IngestSettings(Settings):
    size: int = 64
    split: SplitSettings = field(default_factory=SplitSettings)
    crop: CropName = "auto"
    frame: Frame = OWN_FRAME  # how the store frames its faces
    own_races: bool = False  # whether the models learn the data's races, and not UTKFace's five
    find_people: bool = False  # by dlib's recognition model, among faces with no person id
    columns: dict[Column, str] = field(default_factory=dict)  # the label table's own headers
    rename: dict[Column, dict[str | int, str]] = field(default_factory=dict)  # its own values

    def __post_init__(self) -> None:
        if self.size not in SIZES:
            raise ValueError(f"size must be one of {SIZES}, not {self.size}")
