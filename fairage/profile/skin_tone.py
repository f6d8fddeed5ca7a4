"""The individual typology angle (Chardon et al. 1991): larger is lighter. Needs no classifier."""

import numpy as np
import numpy.typing as npt

from fairage.core.pixels import Pixels

# As shares of the side of UTKFace's crop: below the eyes, above the mouth, beside the nose.
CHEEK_ROWS = (0.44, 0.58)
CHEEK_COLUMNS = ((0.20, 0.34), (0.66, 0.80))
LEAST_CHROMA = 3.0  # a grey photograph has no angle
DARK_BELOW_DEGREES, LIGHT_ABOVE_DEGREES = -30, 41  # the classes of Del Bino et al. 2006
# Linear sRGB to CIE XYZ, each row divided by the D65 white.
_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
) / np.array([[0.9505], [1.0], [1.089]])


def skin_tone_degrees(pixels: Pixels) -> npt.NDArray[np.float64]:
    side = pixels.shape[1]
    rows = slice(*(round(share * side) for share in CHEEK_ROWS))
    cheeks = [pixels[:, rows, round(a * side) : round(b * side)] for a, b in CHEEK_COLUMNS]
    srgb = np.median(np.concatenate(cheeks, axis=2), axis=(1, 2)) / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    xyz = linear @ _TO_XYZ.T
    fx, fy, fz = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (29 / 6) ** 2 / 3 + 4 / 29).T
    lightness, a, b = 116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)
    angle = np.degrees(np.arctan2(lightness - 50, b.clip(min=0)))
    return np.where(np.hypot(a, b) >= LEAST_CHROMA, angle, np.nan)
