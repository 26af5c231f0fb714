"""Other images of the same retina as further features, such as another tool's vesselness."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.photograph.resample import resize
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.features.matrix import gather, standardise


def layer_features(
    working: WorkingImage, layers: Mapping[str, ArrayLike]
) -> tuple[list[str], Floats]:
    """Return a name and a standardised column for each grey layer, and three for one in colour."""
    planes = {}
    for name, layer in layers.items():
        image = np.asarray(layer)
        if image.ndim == 2:
            channels = {name: image}
        elif image.ndim == 3 and image.shape[2] in (3, 4):
            colours = enumerate(("red", "green", "blue"))
            channels = {f"{name}, {colour}": image[..., index] for index, colour in colours}
        else:
            raise InputError(f"{name} has the shape {image.shape}, but must be one 2-D image.")
        for label, channel in channels.items():
            require_size(name, channel, working.photograph_shape)
            values = np.nan_to_num(channel[working.box].astype(np.float32), posinf=0, neginf=0)
            values /= np.abs(values).max() or 1
            planes[label] = resize(values, working.fov.shape)
    return list(planes), standardise(gather(list(planes.values()), working.fov))
