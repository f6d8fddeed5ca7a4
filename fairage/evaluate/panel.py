"""The models that an evaluation uses, and what they observe in a set of faces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from fairage.core.settings import Settings
from fairage.data.faces import Faces
from fairage.evaluate.deepface_judge import DeepFaceJudge
from fairage.evaluate.detection import faces_found
from fairage.evaluate.identity import DLIB
from fairage.evaluate.judges import JUDGED, BuiltInJudge, Judge
from fairage.profile.skin_tone import skin_tone_degrees

VERDICT_COLUMNS = [*JUDGED, "skin_tone"]

Observer = Callable[[Faces], pd.DataFrame]  # `observe`, with its panel


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    deepface: bool  # whether DeepFace judges beside the built-in judge
    identity_people_per_group: int  # per race and gender; 0 leaves identity unmeasured
    identity_model: str = DLIB

    def __post_init__(self) -> None:
        self.require_not_negative("identity_people_per_group")


def judges(built_in: BuiltInJudge, deepface: bool) -> list[Judge]:
    return [built_in, DeepFaceJudge()] if deepface else [built_in]


def observe(faces: Faces, panel: Sequence[Judge]) -> pd.DataFrame:
    """`faces.table` once per judge, with its verdicts. An image with no face gets none."""
    found = faces_found(faces.pixels)
    measured = faces.table.assign(face_found=found, skin_tone=skin_tone_degrees(faces.pixels))
    per_judge = [measured.join(j.verdicts(faces.pixels)).assign(judge=j.name) for j in panel]
    observed = pd.concat(per_judge, ignore_index=True)
    observed[VERDICT_COLUMNS] = observed[VERDICT_COLUMNS].where(observed["face_found"])
    observed.attrs = faces.table.attrs
    return observed
