"""Photographs and their labels as the training reads them.

A training image's planes are red, green, blue, FOV, the weights of artery and of vein, and vessel.
"""

from typing import IO

import numpy as np
import torch
from scipy import ndimage

from retinal_vessels.arrays import Bytes, Floats, Mask
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.training.patches import TrainingImage, training_image

STORED_DIAMETER = 1024
_REACH = 2.5  # labels count this far beside a vessel, which evens out thin and wide ones
_RIM = 80  # a patch centred nearer to the rim than this would be half empty


def targets_from_weights(artery: Floats, vein: Floats, vessel: Floats) -> Bytes:
    """Return the last three planes of a training image, from maps of 0 to 1."""
    distance, nearest = ndimage.distance_transform_edt(vessel < 0.3, return_indices=True)
    planes = [(distance <= _REACH) * weights[tuple(nearest)] for weights in (artery, vein)]
    return np.rint(255 * np.stack([*planes, vessel])).astype(np.uint8)


def targets_from_labels(working: WorkingImage, kinds: Bytes) -> Bytes:
    """Return the same from labels in the photograph's frame. A 3 teaches neither kind."""
    artery, vein, vessel = (
        working.coverage(mask) / np.float32(255) for mask in (kinds == 1, kinds == 2, kinds > 0)
    )
    total = np.maximum(vessel, 1e-3)
    return targets_from_weights((artery / total).clip(0, 1), (vein / total).clip(0, 1), vessel)


def kinds_image(
    pixels: Bytes, fov: Mask, targets: Bytes, scratch: IO[bytes], device: torch.device
) -> TrainingImage | None:
    """Store a working image of `STORED_DIAMETER` for training. None if it has no labels."""
    labelled = targets[:2].any(axis=0) & fov
    if not labelled.any():
        return None
    inner = labelled & ndimage.minimum_filter(fov, 2 * _RIM, mode="constant")
    image = [*np.moveaxis(pixels, 2, 0), fov * np.uint8(255)]
    where = inner if inner.any() else labelled
    return training_image(np.stack([*image, *targets]), where, STORED_DIAMETER, scratch, device)
