"""The photograph's brightness across the vessels, averaged over short pieces of each."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.threads import map_rows
from retinal_vessels.tree.geometry import interpolated, ratio
from retinal_vessels.tree.lines import Polylines
from retinal_vessels.tree.segments import Segments

SAMPLES = 48
GRID = np.arange(SAMPLES, dtype=np.float32) - (SAMPLES - 1) / 2
# Lengths are shares of the FOV's width, with a least number of pixels.
_PIECE, _LEAST_PIECE = 1 / 40, 20
_ROW_SPACING = 1 / 700
SURROUND, _LEAST_SURROUND = 1 / 110, 9
CLEARANCE, _LEAST_CLEARANCE = 1 / 450, 2.5  # from a neighbour or the rim, whose blur spreads
_FEWEST_ROWS = 3
_BLOCK = 700  # rows that stay in the processor's cache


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

    @cached_property
    def coverage(self) -> AnyArray:
        """The share of a piece's rows that each of its samples rests on."""
        return self.counts / np.maximum(self.counts.max(axis=1, keepdims=True), 1)


def sample_profiles(
    segments: Segments, grey: Bytes, mask: Mask, fov: Mask, fov_width: float, apart: Mask
) -> Profiles | None:
    """Sample across every vessel where it is clear of junctions. None if nowhere is.

    No piece mixes the points that are set `apart` with others.
    """
    length = max(_PIECE * fov_width, _LEAST_PIECE)
    surround = max(SURROUND * fov_width, _LEAST_SURROUND)
    clearance = max(CLEARANCE * fov_width, _LEAST_CLEARANCE)
    lines, widths = segments.lines, segments.point_widths
    stride = max(round(_ROW_SPACING * fov_width / segments.spacing), 1)
    stretch = np.cumsum((np.diff(lines.owner, prepend=-1) > 0) | np.diff(apart, prepend=False))
    piece = cut_pieces(stretch, ~np.isnan(widths), length / segments.spacing, _FEWEST_ROWS * stride)
    members = np.flatnonzero(piece >= 0)
    if not len(members):
        return None
    pieces = Polylines(lines.points.take(members, axis=0), piece[members])
    width = pieces.mean(widths[members])
    step = sample_step(width, surround)
    # Neighbouring rows share their blur, so away from the points set apart, every second will do.
    rows = members[pieces.ranks % np.where(apart[members], stride, 2 * stride) == 0]

    def sample(rows: AnyArray) -> AnyArray:
        offsets = step[piece[rows], None] * GRID
        places = places_across(lines.points[rows], lines.normals[rows], offsets)
        own = np.abs(offsets) < widths[rows, None].astype(np.float32) / 2 + 1.5
        usable = clear_of_others(places, offsets, own, mask, fov, clearance).astype(np.float32)
        return np.hstack([usable, usable * interpolated(grey, *places)])

    starts = np.flatnonzero(np.diff(piece[rows], prepend=-1))
    adding = csr_array((np.ones(len(rows), np.float32), np.arange(len(rows)), [*starts, len(rows)]))
    counts, totals = np.hsplit(adding @ map_rows(sample, rows, _BLOCK), 2)
    brightness = totals / np.maximum(counts, 1)
    inside = np.abs(step[:, None] * GRID) < width[:, None] / 2
    if inverted := _is_bright(brightness, counts, inside):
        brightness = 255 - brightness
    middle = members[pieces.middles]
    centre, normal = lines.points[middle], lines.normals[middle]
    return Profiles(brightness, counts, step, width, piece, middle, centre, normal, inverted)


def sample_step(widths: AnyArray, surround: float) -> AnyArray:
    """Return the pixels between samples that span each vessel and its `surround` on both sides."""
    return (2 * (0.8 * widths + surround) / SAMPLES).astype(np.float32)


def places_across(centres: AnyArray, normals: AnyArray, offsets: AnyArray) -> AnyArray:
    """Return y and x, (2, rows, samples), at `offsets` from each centre along its normal."""
    centres, normals = centres.T.astype(np.float32), normals.T.astype(np.float32)
    return centres[..., None] + normals[..., None] * offsets


def _is_bright(brightness: AnyArray, counts: AnyArray, inside: Mask) -> bool:
    """Say whether most vessels are brighter than their surroundings, as in an angiogram."""
    vessel, beside = (
        ratio(np.sum(brightness * counts * side, axis=1), np.sum(counts * side, axis=1))
        for side in (inside, ~inside)
    )
    return bool(np.sum(vessel > beside) > np.sum(vessel < beside))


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
    beyond_frame = (y.view(np.uint32) >= mask.shape[0]) | (x.view(np.uint32) >= mask.shape[1])
    flat = (y * mask.shape[1] + x).astype(np.intp)
    foreign = beyond_frame | ~fov.take(flat, mode="clip") | (mask.take(flat, mode="clip") & ~own)
    middle, rows = SAMPLES // 2, np.arange(len(offsets))
    on_left, on_right = foreign[:, middle - 1 :: -1], foreign[:, middle:]
    left, right = on_left.argmax(axis=1), on_right.argmax(axis=1)
    lowest = np.where(on_left[rows, left], offsets[rows, middle - 1 - left], -np.inf)
    highest = np.where(on_right[rows, right], offsets[rows, middle + right], np.inf)
    return (offsets > lowest[:, None] + clearance) & (offsets < highest[:, None] - clearance)
