"""What the network saw in a photograph, on the grid where corrections are worked out."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import Floats
from retinal_vessels.photograph.contrast import darkness
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.resample import resize
from retinal_vessels.photograph.working import WorkingImage
from retinal_vessels.vessels.network.model import NetworkModel
from retinal_vessels.vessels.network.scale import working_image

_LARGEST_GRID = 704
_CERTAIN = 1e-6


@dataclass(frozen=True, eq=False)
class Response:
    """`log_odds` and `darkness` are (h, w) on `grid`, and `features` is (h, w, channels)."""

    grid: WorkingImage
    log_odds: Floats
    darkness: Floats
    features: Floats
    full_log_odds: Floats  # (H, W)


def network_response(network: NetworkModel, photograph: Photograph) -> Response:
    """Run the network, once for each photograph."""

    def compute() -> Response:
        working = working_image(photograph)
        grid = photograph.working(min(photograph.diameter, _LARGEST_GRID))
        shape = grid.fov.shape
        probability, features = network.run(working, ["probability", "features"])
        probability = np.ascontiguousarray(probability[..., 0])
        planes = np.array([resize(plane, shape) for plane in np.moveaxis(features, 2, 0)])
        dark = darkness(grid.pixels[..., 1].astype(np.float32) / 255, grid.fov)
        return Response(
            grid,
            to_log_odds(resize(probability, shape)),
            np.arcsinh(ndimage.gaussian_filter(dark, 0.6)),
            np.ascontiguousarray(np.moveaxis(planes, 0, 2)),
            to_log_odds(working.restore(probability)),
        )

    return photograph.remember(("response", network.fingerprint), compute)


def to_log_odds(probability: Floats) -> Floats:
    clipped = probability.clip(_CERTAIN, 1 - _CERTAIN)
    return np.log(clipped / (1 - clipped))
