"""The photograph's brightness across the vessels, averaged over short pieces of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.tree.lines import Lines, ratio
from retinal_vessels.tree.segments import Segments

SAMPLES = 48
GRID = np.arange(SAMPLES, dtype=np.float32) - (SAMPLES - 1) / 2
# Each is a share of the FOV's width, and a least number of pixels.
_PIECE = (1 / 40, 20)
_ROW_SPACING = (1 / 700, 1)
_SURROUND = (1 / 110, 9)
_CLEARANCE = (1 / 450, 2.5)  # kept from a neighbour or the rim, whose blur reaches beyond them
_FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Profiles:
    """A row of `brightness` for each piece, at `GRID` times its `step` from the centreline.

    `counts` says how many pixels each mean rests on. `piece` names the piece of each point of the
    centrelines, or is -1. `middle` is the point halfway along each piece, which lies at `centre`.
    Bright vessels are `inverted`, so that all are dark.
    """

    brightness: AnyArray
    counts: AnyArray
    step: AnyArray
    mask_width: AnyArray
    piece: AnyArray
    middle: AnyArray
    centre: AnyArray
    normal: AnyArray
    inverted: bool

    @cached_property
    def offsets(self) -> AnyArray:
        return self.step[:, None] * GRID


def sample_profiles(
    segments: Segments, grey: Bytes, mask: Mask, fov: Mask, fov_width: float, apart: Mask
) -> Profiles | None:
    """Sample across every vessel where it is clear of junctions. None if nowhere is.

    No piece mixes the points that are set `apart` with others.
    """
    length, spacing, surround, clearance = (
        max(share * fov_width, least)
        for share, least in (_PIECE, _ROW_SPACING, _SURROUND, _CLEARANCE)
    )
    lines, widths = segments.lines, segments.point_widths
    stride = max(round(spacing / segments.spacing), 1)
    stretch = np.cumsum((np.diff(lines.owner, prepend=-1) > 0) | np.diff(apart, prepend=False))
    piece = cut_pieces(stretch, ~np.isnan(widths), length / segments.spacing, _FEWEST_ROWS * stride)
    members = np.flatnonzero(piece >= 0)
    if not len(members):
        return None
    pieces = Lines(lines.points[members], piece[members])
    width = pieces.mean(widths[members])
    step = (2 * (0.8 * width + surround) / SAMPLES).astype(np.float32)
    rows = members[::stride]
    offsets = step[piece[rows], None] * GRID
    centres, normals = (
        a[rows].T.astype(np.float32)[..., None] for a in (lines.points, lines.normals)
    )
    places = centres + normals * offsets
    values = ndimage.map_coordinates(grey, places, np.float32, order=1, mode="nearest")
    own = np.abs(offsets) < widths[rows, None] / 2 + 1.5
    usable = clear_of_others(places, offsets, own, mask, fov, clearance)
    starts = np.flatnonzero(np.diff(piece[rows], prepend=-1))
    counts = np.add.reduceat(usable.astype(np.float32), starts)
    brightness = np.add.reduceat(values * usable, starts) / np.maximum(counts, 1)
    core = np.abs(step[:, None] * GRID) < width[:, None] / 2
    if inverted := _is_bright(brightness, counts, core):
        brightness = 255 - brightness
    middle = members[pieces.middles]
    centre, normal = lines.points[middle], lines.normals[middle]
    return Profiles(brightness, counts, step, width, piece, middle, centre, normal, inverted)


def _is_bright(brightness: AnyArray, counts: AnyArray, core: Mask) -> bool:
    """Say whether most vessels are brighter than their surroundings, as in an angiogram."""
    inside, outside = (
        ratio(np.sum(brightness * counts * side, axis=1), np.sum(counts * side, axis=1))
        for side in (core, ~core)
    )
    return bool(np.sum(inside > outside) > np.sum(inside < outside))


def cut_pieces(stretch: AnyArray, clear: Mask, length: float, fewest: int) -> AnyArray:
    """Number the clear points of each stretch in equal pieces of about `length` points."""
    totals = np.bincount(stretch[clear], minlength=stretch.max(initial=0) + 1)
    members = np.flatnonzero(clear & (totals >= fewest)[stretch])
    totals[totals < fewest] = 0
    counts = np.where(totals > 0, np.maximum(np.rint(totals / length), 1), 0).astype(int)
    owner = stretch[members]
    rank = np.arange(len(members)) - (np.cumsum(totals) - totals)[owner]
    piece = np.full(len(clear), -1)
    piece[members] = (np.cumsum(counts) - counts)[owner] + rank * counts[owner] // totals[owner]
    return piece


def clear_of_others(
    places: AnyArray, offsets: AnyArray, own: Mask, mask: Mask, fov: Mask, clearance: float
) -> Mask:
    """Find the samples that stop short of the next vessel and of the rim, on both sides."""
    y, x = np.rint(places).astype(np.int32)
    framed = (y >= 0) & (y < mask.shape[0]) & (x >= 0) & (x < mask.shape[1])
    flat = np.where(framed, y * mask.shape[1] + x, 0)
    foreign = ~framed | ~fov.take(flat) | (mask.take(flat) & ~own)
    left = np.where(foreign & (offsets < 0), offsets, -np.inf).max(axis=1, keepdims=True)
    right = np.where(foreign & (offsets > 0), offsets, np.inf).min(axis=1, keepdims=True)
    return (offsets > left + clearance) & (offsets < right - clearance)
