"""Reading and checking what `measure` is given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes, Mask, bounding_box
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.content import is_solid, require_vessels
from retinal_vessels.io.files import FILES, Source, source_name
from retinal_vessels.io.labels import load_kinds, load_mask, load_vessels
from retinal_vessels.measurement.regions import FOV, ZONES, enclosing_circle
from retinal_vessels.measurement.trunks import Choices
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.tree.disc import Disc
from retinal_vessels.vessels.segmentation import Segmentation

_LARGEST = 1e5  # of a coordinate
_LEAST_OVERHANG = 25  # pixels by which even a tiny disc's centre may lie outside the frame
_POSSIBLE_SPANS = (2, 12)  # from the disc's centre to the fovea, in disc radii
_SMALLEST_PATCH = 400  # pixels; a smaller one may be a stub of vessel
_MOST_SIDES = 5.2  # over the root of the area: a circle has 4.5, and vessels have over 30
_RESERVED = (FOV, *ZONES, "artery", "vein")  # they begin the names of columns


@dataclass(frozen=True, eq=False)
class Findings:
    """All that is known of an eye before it is measured. `mask` is empty outside `fov`.

    `predicted_kinds` are the model's, if a person has corrected them to `kinds`.
    """

    mask: Mask
    fov: Mask
    fov_source: str
    photograph: Photograph | None = None
    disc: Disc | None = None
    fovea: tuple[float, float] | None = None
    kinds: Bytes | None = None
    artery_map: Bytes | None = None
    choices: Choices = field(default_factory=Choices)
    regions: Mapping[str, Mask] = field(default_factory=dict)
    predicted_kinds: Bytes | None = None

    @property
    def to_fovea(self) -> AnyArray | None:
        """The step from the disc to the fovea, if both are known and could be one eye's."""
        if self.disc is None or self.fovea is None:
            return None
        step = np.subtract(self.fovea, self.disc[:2])
        least, most = _POSSIBLE_SPANS
        return step if least < math.hypot(*step) / self.disc.radius < most else None


def as_disc(disc: Disc | tuple[float, float, float], shape: tuple[int, ...]) -> Disc:
    """Check a disc given by the user, for a frame of this shape."""
    try:
        y, x, radius = map(float, disc)
    except (TypeError, ValueError):
        raise InputError(f"Give the optic disc as (y, x, radius), not {disc!r}.") from None
    if not (abs(y) < _LARGEST and abs(x) < _LARGEST and 0 < radius < _LARGEST):
        raise InputError(
            f"The optic disc needs a centre and a radius above 0, in pixels: {disc!r}."
        )
    if max(-y, -x, y - shape[0], x - shape[1]) > max(radius, _LEAST_OVERHANG):
        raise InputError(
            f"The optic disc at x={x:g}, y={y:g} lies outside the photograph, which is "
            f"{shape[1]}x{shape[0]}. Give it in this photograph's pixels, and check that x and y "
            "are not swapped."
        )
    return Disc(y, x, radius)


def as_point(point: ArrayLike, name: str) -> tuple[float, float]:
    """Check a y, x point given by the user, which messages call `name`."""
    try:
        y, x = np.asarray(point, float).reshape(2).tolist()
    except (TypeError, ValueError):
        y = x = np.nan
    if not (abs(y) < _LARGEST and abs(x) < _LARGEST):
        raise InputError(f"Give {name} as (y, x) in pixels, not {point!r}.")
    return y, x


def as_regions(drawn: Mapping[str, ArrayLike], shape: tuple[int, ...]) -> dict[str, Mask]:
    regions = {}
    for name, given in drawn.items():
        if name in _RESERVED:
            raise InputError(f"The name {name!r} belongs to a standard region. Choose another.")
        regions[name] = load_mask(given, f"The region {name!r}")
        require_size(f"the region {name!r}", regions[name], shape)
    return regions


def as_labels(kinds: ArrayLike | Source, shape: tuple[int, ...]) -> AnyArray:
    labels = load_kinds(kinds, "The artery and vein labels")
    require_size("the artery and vein labels", labels, shape)
    return labels


def mask_and_fov(
    source: Segmentation | ArrayLike | Source,
    fov: ArrayLike | Source | None,
    photograph: Photograph | None,
) -> tuple[Mask, Mask, str]:
    """Return the vessels inside the FOV, the FOV, and where that came from."""
    mask = source.mask if isinstance(source, Segmentation) else load_vessels(source, "The mask")
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"The mask has the shape {mask.shape}. Give one 2-D image.")
    if isinstance(source, FILES):
        require_vessels(mask, source_name(source))
    elif not isinstance(source, Segmentation) and _is_round_patch(mask):
        require_vessels(mask, "The mask")
    if photograph is not None:
        require_size("the mask", mask, photograph.pixels.shape)
    if fov is not None:
        visible, origin = load_mask(fov, "The FOV"), "the given FOV mask"
        require_size("the FOV mask", visible, mask.shape)
    elif isinstance(source, Segmentation):
        visible, origin = source.fov, "the segmentation's own FOV"
    elif photograph is not None:
        visible, origin = photograph.fov, "the photograph's own FOV"
    elif mask.any():
        visible = enclosing_circle(mask)
        origin = "the smallest circle around the vessels (no FOV was given)"
    else:
        visible, origin = np.ones(mask.shape, bool), "the whole frame (no FOV was given)"
    return mask & visible, visible, origin


def as_artery_probability(values: ArrayLike) -> AnyArray:
    """Check a map from `artery_map`, and return its first plane."""
    planes = np.asarray(values)
    if planes.dtype != np.uint8 or planes.ndim not in (2, 3) or not planes.size:
        raise InputError(
            "The artery probability must be a uint8 image, from 0 (vein) to 255 (artery)."
        )
    return np.atleast_3d(planes)[..., 0]


def _is_round_patch(mask: Mask) -> bool:
    """Say whether an array has one smooth, rounded outline. A short bar is still measured."""
    area = np.count_nonzero(mask)
    if area < _SMALLEST_PATCH or not is_solid(mask):
        return False
    patch = mask[bounding_box(mask)]
    sides = sum(np.count_nonzero(np.diff(np.pad(patch, 1), axis=axis)) for axis in (0, 1))
    has_corner = patch[[0, 0, -1, -1], [0, -1, 0, -1]].any()
    return bool(not has_corner and sides < _MOST_SIDES * area**0.5)
