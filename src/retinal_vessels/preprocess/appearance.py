"""A first look at a photograph: does it show lines, and are they dark or bright?"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.preprocess.working import to_working

_DIAMETER = 320
_RIM = 6


@dataclass(frozen=True)
class Appearance:
    """The strongest dark lines, bright lines and edges of the green channel, in grey levels."""

    dark_lines: float
    bright_lines: float
    edges: float
    brightness: float
    grey: bool

    @property
    def is_angiogram(self) -> bool:
        return self.grey and self.bright_lines > 1.1 * self.dark_lines

    def inverted(self) -> "Appearance":
        return Appearance(
            self.bright_lines, self.dark_lines, self.edges, 255 - self.brightness, self.grey
        )


def look_at(pixels: Bytes, fov: Mask, diameter: float) -> Appearance:
    """Describe a photograph whose FOV is `diameter` pixels wide, from a thumbnail."""
    step = max(1, int(diameter / (3 * _DIAMETER)))
    scale = min(_DIAMETER * step / diameter, 4)
    small = to_working(pixels[::step, ::step], fov[::step, ::step], scale, invert=False)
    inner = ndimage.minimum_filter(small.fov, 2 * _RIM + 1, mode="constant")
    inner = inner if inner.any() else small.fov
    green = ndimage.gaussian_filter(small.pixels[..., 1].astype(np.float32), 1)
    dy, dx = np.gradient(green)
    (yy, xy), xx = np.gradient(dy), np.gradient(dx, axis=1)
    # Averaging the Hessian's anisotropic part keeps lines, and cancels spots and noise.
    across = np.hypot(ndimage.gaussian_filter(xx - yy, 1), ndimage.gaussian_filter(2 * xy, 1))
    curvature = xx + yy
    line = (np.sign(curvature) * np.minimum(across, np.abs(curvature)))[inner]
    bright, dark = np.quantile(line, [0.02, 0.98])
    colourful = np.ptp(small.pixels[::4, ::4], axis=2) > 6  # more than JPEG's noise
    return Appearance(
        dark_lines=float(dark),
        bright_lines=float(-bright),
        edges=float(np.quantile(np.hypot(dy, dx)[inner], 0.9)),
        brightness=float(green[inner].mean()),
        grey=bool(colourful.mean() < 0.03),
    )
