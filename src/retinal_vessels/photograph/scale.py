"""Choosing between the scale that the FOV's width gives and the scale that the eye gives."""

from statistics import geometric_mean

from retinal_vessels.arrays import Bytes, Mask, bounding_box
from retinal_vessels.photograph.fov import fov_diameter
from retinal_vessels.photograph.scene import Scene, run_scene_network

WIDE = 1.6  # 45° fields across the FOV. Ordinary cameras, of 30° to 60°, stay well within this.
WIDEST_WORKING = 4000  # pixels that a wide field is enlarged to at most, which bounds the memory
_CLOSE = 1.9  # FOVs across a 45° field
_CUT_OUT = 0.88  # the share of its box that a FOV fills if it is a crop; a camera's is round
_PERHAPS_WIDE = 0.75  # of the FOV's width
_CROPS = (2.0, 1.5, 1.2)  # in estimated diameters


def field_diameter(pixels: Bytes, fov: Mask, scene: Scene) -> float:
    """Return the width in pixels of a 45° field.

    The network's estimate is rough, while the FOV's width is the same in every photograph from one
    camera. So the width stands unless the estimate is far from it.
    """
    width, estimate, box = fov_diameter(fov), scene.diameter, bounding_box(fov)
    if not scene.is_retina:
        return width
    if estimate < _PERHAPS_WIDE * width:
        estimate = _from_middle(pixels[box], estimate)
    is_wide = width > WIDE * estimate
    is_close = estimate > _CLOSE * width and fov[box].mean() > _CUT_OUT
    return float(round(estimate)) if is_wide or is_close else width


def _from_middle(pixels: Bytes, estimate: float) -> float:
    """Estimate again on ever closer crops, where the disc and the vessels are seen better."""
    estimates = [estimate]
    y, x = (side // 2 for side in pixels.shape[:2])
    for size in _CROPS:
        reach = max(round(size * geometric_mean(estimates) / 2), 8)
        crop = pixels[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
        estimates.append(run_scene_network(crop).diameter)
    return geometric_mean(estimates[1:])
