"""Why four small jobs on pixels have code of their own, where a library has a function."""

from collections.abc import Callable, Iterator

import numpy as np
from common import Row, cases, process, seconds
from scipy import ndimage
from skimage.draw import polygon2mask
from skimage.measure import CircleModel, ransac

import retinal_vessels as rv
from retinal_vessels.findings.discs import _inside
from retinal_vessels.photograph.fov import _fit_circle, _opened
from retinal_vessels.quality.features import _smoothed

_SQUARE = np.ones((3, 3), bool)
_LARGE, _DISC_RADIUS = (2336, 3504), 190


def own_filters() -> Iterator[Row]:
    case = cases("DRIVE/test")[0]
    rv.analyse(case.image)  # or else each new array would wait for fresh pages of memory
    fov, green = case.fov, case.image[..., 1].astype(np.float32)
    yield _row(
        "Opening the FOV",
        "binary_opening",
        lambda: ndimage.binary_opening(fov, _SQUARE),
        lambda: _opened(fov),
    )

    rim = np.argwhere(fov & ~ndimage.binary_erosion(fov))[::4].astype(float)
    yield _row(
        "Fitting a circle to its rim",
        "ransac",
        lambda: ransac(rim, CircleModel, 3, 3, max_trials=150, rng=0),
        lambda: _fit_circle(rim),
    )
    own_import = "import retinal_vessels.photograph.fov"
    yield _row(
        "Starting Python, and importing that",
        "ransac",
        lambda: process("-c", f"{own_import}; from skimage.measure import ransac"),
        lambda: process("-c", own_import),
    )

    weights = np.array([1, 0, 2, 0, 1]) / 4
    yield _row(
        "Smoothing, for the grade",
        "correlate1d",
        lambda: ndimage.correlate1d(ndimage.correlate1d(green, weights, 0), weights, 1),
        lambda: _smoothed(green, 2),
    )

    angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    corners = 1000 + _DISC_RADIUS * np.column_stack([np.sin(angles), np.cos(angles)])
    yield _row(
        "Filling a disc of 64 corners, 3504x2336",
        "polygon2mask",
        lambda: polygon2mask(_LARGE, corners),
        lambda: _inside(corners, _LARGE),
    )


def _row(job: str, peer: str, theirs: Callable[[], object], ours: Callable[[], object]) -> Row:
    peer_time, own_time = seconds(theirs, 21), seconds(ours, 21)
    return {
        "Job": job,
        "Peer": f"`{peer}`",
        "Peer's time": f"{1000 * peer_time:.2f} ms",
        "Ours": f"{1000 * own_time:.2f} ms",
        "Faster by": f"{peer_time / own_time:.1f}x",
    }
