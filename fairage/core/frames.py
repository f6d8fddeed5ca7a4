"""How a store frames its faces. The classifiers and dlib always see UTKFace's crop."""

from typing import Literal

Frame = Literal["utkface", "ffhq"]

OWN_FRAME: Frame = "utkface"
# Where UTKFace's crop lies in each frame: its half-side, and its centre's shift right and down,
# in half-sides of the frame. FFHQ's is its alignment rule on UTKFace's mean eyes and mouth.
OWN_CROP_IN: dict[str, tuple[float, float, float]] = {
    OWN_FRAME: (1.0, 0.0, 0.0),
    "ffhq": (0.644, 0.009, 0.209),
}
CLASSIFIED_SIDE = 64  # of the own crop, when it is cut from another frame
