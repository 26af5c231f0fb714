"""What can only be done to a study's whole table: one scale for each camera, and the order."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.findings.columns import in_order, power_of
from retinal_vessels.findings.record import EXCLUDED
from retinal_vessels.measurement import columns as described
from retinal_vessels.measurement.scale import (
    ESTIMATE,
    NO_DISC,
    Scale,
    bennett_factor,
    bennett_remark,
)

Columns = Mapping[str, AnyArray]
SCALE_COLUMNS = (
    *described.SCALE_COLUMNS,
    *("disc_diameter", "review", "camera", "axial_length", "height", "width"),
)
TRUNK_COLUMNS = ("file", *described.TRUNK_COLUMNS, "unit")
_SAME_FRAME = 0.03  # frames whose sides differ by less are one camera's, cropped a little
_NO_CAMERA_DISC = "none: no photograph by this camera has an optic disc to estimate it from"


def finished(columns: Columns) -> dict[str, AnyArray]:
    """Return a study's table as users get it. It needs every row, and the `SCALE_COLUMNS`."""
    return in_order(_with_camera_scales(columns))


def scale_of(columns: Columns, index: int) -> Scale:
    """Return the scale of one row of a `finished` table."""
    return Scale(*(columns[name][index] for name in ("pixel_size", "unit", "scale_source")))


def trunk_rows(
    file: str, saved: Sequence[Sequence[Any]], pixel_size: float, unit: str
) -> Iterator[list[Any]]:
    """Yield the cells of `TRUNK_COLUMNS`, from an eye's ``trunks`` finding."""
    for vessel, kind, calibre, *others in saved:
        yield [file, vessel, kind, calibre * pixel_size, *others, unit]


def _with_camera_scales(columns: Columns) -> Columns:
    """Scale the eyes whose pixel size is "disc" by the median disc of their camera.

    A factor for each eye would put the differences between discs into every length.
    """
    own_sources = columns.get("scale_source", np.empty(0, object))
    estimates = [source for source in set(own_sources) if source.startswith(ESTIMATE)]
    if not estimates:
        return columns
    has_disc, lacks_disc = np.isin(own_sources, estimates), own_sources == NO_DISC
    own_sizes = columns["pixel_size"]
    sizes, units, sources = own_sizes.copy(), columns["unit"].copy(), own_sources.copy()

    # Eyes without a disc take the unit and the assumed disc that most of the others have.
    requests = Counter(zip(units[has_disc], sources[has_disc], strict=True))
    units[lacks_disc], sources[lacks_disc] = max(requests, key=requests.__getitem__)

    rows = np.flatnonzero(has_disc | lacks_disc)
    cameras = defaultdict(list)
    for row, camera in zip(rows.tolist(), _cameras(columns, rows), strict=True):
        cameras[camera, units[row], sources[row]].append(row)
    for (_, _, source), eyes in cameras.items():
        camera_eyes = {name: columns[name][eyes] for name in SCALE_COLUMNS if name in columns}
        sizes[eyes], sources[eyes] = _scales_of_camera(camera_eyes, source)

    factor = np.where(own_sizes == sizes, 1, sizes / own_sizes)
    powers = {name: power_of(name) for name in columns}
    scaled = {name: columns[name] * factor**power for name, power in powers.items() if power}
    return {**columns, **scaled, "pixel_size": sizes, "unit": units, "scale_source": sources}


def _scales_of_camera(eyes: Columns, source: str) -> tuple[Any, Any]:
    """Return the pixel sizes of one camera's eyes, and the words that say where they came from."""
    has_disc = eyes["scale_source"] != NO_DISC
    if not has_disc.any():
        return np.nan, _NO_CAMERA_DISC
    is_included = has_disc & (eyes["review"] != EXCLUDED) & np.isfinite(eyes["disc_diameter"])
    counts = is_included if is_included.any() else has_disc
    axial_lengths = eyes.get("axial_length", np.full(len(has_disc), np.nan))
    magnification = np.nan_to_num(bennett_factor(axial_lengths), nan=1)
    median_disc = np.median(magnification[counts] / eyes["pixel_size"][counts])
    source += f" for the median disc of this camera (n = {np.count_nonzero(counts)})"
    sources = [source + bennett_remark(mm) if mm > 0 else source for mm in axial_lengths.tolist()]
    return magnification / median_disc, sources


def _cameras(columns: Columns, rows: AnyArray) -> list[tuple[str, int]]:
    """Tell the rows' cameras apart by their name, if the user gave one, and by the frame's size."""
    frames = np.sort([columns["height"][rows], columns["width"][rows]], axis=0).T
    sizes, size_of_row, counts = np.unique(frames, axis=0, return_inverse=True, return_counts=True)
    group = np.full(len(sizes), -1)
    for size in np.argsort(-counts, kind="stable"):
        if group[size] < 0:
            alike = (np.abs(sizes / sizes[size] - 1) < _SAME_FRAME).all(axis=1)
            group[alike & (group < 0)] = size
    names = columns["camera"][rows].astype(str) if "camera" in columns else [""] * len(rows)
    return list(zip(names, group[size_of_row.ravel()].tolist(), strict=True))
