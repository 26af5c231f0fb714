"""What can only be done to a study's whole table: one scale for each camera, and the order."""

from collections import Counter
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
    sources = columns.get("scale_source", np.empty(0, object))
    kinds = [source for source in set(sources) if source.startswith(ESTIMATE) or source == NO_DISC]
    rows = np.flatnonzero(np.isin(sources, kinds))
    has_disc = sources != NO_DISC
    if not has_disc[rows].any():
        return columns
    lengths = np.broadcast_to(columns.get("axial_length", np.nan), sources.shape).astype(float)
    magnification = np.nan_to_num(bennett_factor(lengths), nan=1)
    own, units, sources = columns["pixel_size"], columns["unit"].copy(), sources.copy()
    sizes = own.copy()
    # Eyes without a disc take the unit and the assumed disc that most of the others have.
    commonest = Counter(zip(units[rows], sources[rows], strict=True)).most_common()
    usual = next(asked for asked, _ in commonest if asked[1] != NO_DISC)
    units[rows[~has_disc[rows]]], sources[rows[~has_disc[rows]]] = usual
    witness = has_disc & (columns["review"] != EXCLUDED) & np.isfinite(columns["disc_diameter"])
    cameras: dict[tuple[Any, ...], list[int]] = {}
    for row, camera in zip(rows.tolist(), _cameras(columns, rows), strict=True):
        cameras.setdefault((camera, units[row], sources[row]), []).append(row)
    for (_, _, source), members in cameras.items():
        eyes = np.array(members)
        discs = eyes[witness[eyes]] if witness[eyes].any() else eyes[has_disc[eyes]]
        if not len(discs):
            sizes[eyes], sources[eyes] = np.nan, _NO_CAMERA_DISC
            continue
        sizes[eyes] = magnification[eyes] / np.median(magnification[discs] / own[discs])
        sources[eyes] = f"{source} for the median disc of this camera (n = {len(discs)})"
        corrected = eyes[np.isfinite(lengths[eyes])]
        sources[corrected] += np.array([bennett_remark(mm) for mm in lengths[corrected]], object)
    factor = np.where(own == sizes, 1, sizes / own)
    powers = {name: power_of(name) for name in columns}
    scaled = {name: columns[name] * factor**power for name, power in powers.items() if power}
    return {**columns, **scaled, "pixel_size": sizes, "unit": units, "scale_source": sources}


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
