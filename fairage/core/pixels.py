"""The type of pictures in memory."""

import numpy as np
import numpy.typing as npt

Pixels = npt.NDArray[np.uint8]  # (..., height, width, 3), RGB
