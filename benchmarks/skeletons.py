"""Why measuring has code of its own where SciPy and scikit-image have a function."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from common import Row, cases
from scipy import ndimage
from skimage.morphology import skeletonize

import retinal_vessels as rv
from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask
from retinal_vessels.measurement.calibre import profiles
from retinal_vessels.threads import limited_threads
from retinal_vessels.tree import tracing
from retinal_vessels.tree.skeleton import pruning, thinning, walls

SETS = {"DRIVE/test": 10, "HRF": 3}
TURNED = ("length", "bifurcations", "crossings", "end_points")


def scipy_depth(mask: Mask) -> Floats:
    return ndimage.distance_transform_edt(mask).astype(np.float32)


def skimage_thin(pixels: AnyArray, depth: Floats, method: str) -> AnyArray:
    mask = np.zeros(depth.shape, bool)
    mask.flat[pixels] = True
    return np.flatnonzero(skeletonize(mask, method=method))


def scipy_interpolated(image: Bytes, y: Floats, x: Floats) -> Floats:
    return ndimage.map_coordinates(image, [y, x], np.float32, order=1, mode="nearest")


# What is put in the place of our own function: its module, its name and the library's.
REPLACEMENTS = {
    "Our own": (pruning, "thin", thinning.thin),
    "SciPy's distance map": (walls, "depth_map", scipy_depth),
    "scikit-image's thinning, Zhang": (pruning, "thin", partial(skimage_thin, method="zhang")),
    "scikit-image's thinning, Lee": (pruning, "thin", partial(skimage_thin, method="lee")),
}


def own_skeleton() -> Iterator[Row]:
    """The processor time of tracing an expert's mask, and how a quarter turn moves its counts."""
    eyes = {name: [(c.labels & c.fov, c.fov) for c in cases(name)[:n]] for name, n in SETS.items()}
    for title, replacement in REPLACEMENTS.items():
        row: Row = {"Tracing with": title}
        with patch.object(*replacement), limited_threads(1):
            for name, masks in eyes.items():
                times = [processor_time(partial(tracing.trace_segments, *eye)) for eye in masks]
                row[name] = f"{1000 * np.mean(times):.0f} ms"
            changes = np.mean([quarter_turn(*eye) for eye in eyes["DRIVE/test"]], axis=0)
        for name, change in zip(TURNED, changes, strict=True):
            row[f"`{name}`, turned by 90°"] = f"{change:.1%}"
        yield row


def own_interpolation() -> Iterator[Row]:
    """The processor time of sampling the profiles across the vessels of an expert's mask."""
    functions = {"Our own": profiles.interpolated, "SciPy's": scipy_interpolated}
    rows: dict[str, Row] = {title: {"Interpolation": title} for title in functions}
    for name in SETS:
        case = cases(name)[0]
        mask, grey = case.labels & case.fov, np.ascontiguousarray(case.image[..., 1])
        segments, width = (
            tracing.trace_segments(mask, case.fov),
            rv.Photograph(case.image).fov_width,
        )
        apart = np.zeros_like(segments.clear)
        sample = partial(profiles.sample_profiles, segments, grey, mask, case.fov, width, apart)
        for title, function in functions.items():
            with patch.object(profiles, "interpolated", function), limited_threads(1):
                rows[title][name] = f"{1000 * processor_time(sample):.0f} ms"
    yield from rows.values()


def quarter_turn(mask: Mask, fov: Mask) -> list[float]:
    upright = rv.measure(mask, fov=fov).summary
    turned = rv.measure(np.rot90(mask), fov=np.rot90(fov)).summary
    return [abs(turned[name] / upright[name] - 1) for name in TURNED]


def processor_time(work: Callable[[], object]) -> float:
    """Return the least of five times, which other work on the machine hardly moves."""
    times = []
    for _ in range(5):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)
