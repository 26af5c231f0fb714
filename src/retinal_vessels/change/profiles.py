"""The brightness across the same pieces of vessel, in two photographs.

Both are sampled at the same places on the retina, in steps of the first one's pixels. So the
magnification cancels, and so does the texture beside a vessel, which misleads a single fit.
"""

from dataclasses import dataclass

import numpy as np

from retinal_vessels.arrays import AnyArray, Mask
from retinal_vessels.change.registration import Transform, find_partners
from retinal_vessels.change.vessels import Vessels
from retinal_vessels.measurement.calibre.profiles import (
    CLEARANCE,
    GRID,
    SAMPLES,
    SURROUND,
    Profiles,
    clear_of_others,
    cut_pieces,
    places_across,
    sample_step,
)
from retinal_vessels.tree.geometry import across, dot, interpolated, unit
from retinal_vessels.tree.kinds import UNKNOWN
from retinal_vessels.tree.lines import Polylines

# Lengths are shares of a 45° field's width.
_ROW_SPACING = 1 / 600
_TOLERANCE = 1 / 300
_ROWS, _FEWEST_ROWS = 12, 4  # of one piece
_MOST_PIECES = 500
_DISC_MARGIN = 1.5  # in radii; nearer the disc, vessels dive and veins pulsate
_MIDDLE = np.abs(GRID) < 4


@dataclass(frozen=True, eq=False)
class PairedProfiles:
    """`pair` is (2, pieces, samples): each photograph's brightness over its own mean.

    `mean` has the mean of the two, and `lines` the pieces' courses in the first photograph. `kind`
    is what both photographs call a piece, and `vessel` is the first one's number for it.
    """

    pair: AnyArray
    mean: Profiles
    kind: AnyArray
    vessel: AnyArray
    length: AnyArray
    lines: Polylines


def sample_pairs(first: Vessels, second: Vessels, transform: Transform) -> PairedProfiles | None:
    """Sample the vessels that both photographs show clear of junctions. None if there are none.

    Those that one photograph alone cannot resolve stay in, or narrowing would hide itself.
    """
    points = first.spaced(_ROW_SPACING)
    points = points[~np.isnan(first.local_width[points])]
    landed, partner, miss, found = find_partners(
        first, second, transform, points, _TOLERANCE * second.diameter
    )
    radii = np.minimum(first.disc_radii(first.points[points]), second.disc_radii(landed))
    shared = found & ~np.isnan(second.local_width[partner]) & (radii > _DISC_MARGIN)
    piece = _widest_pieces(first, points, shared)
    points, landed, partner, miss, piece = (
        values[piece >= 0] for values in (points, landed, partner, miss, piece)
    )
    if not len(points):
        return None

    places, normals = first.points[points], first.lines.normals[points]
    new_normals = across(unit(transform.vectors(places, across(normals))))
    new_normals *= dot(transform.vectors(places, normals), new_normals)[:, None]
    magnification = np.hypot(*new_normals.T)
    # Both are sampled about the line halfway between their centrelines, so neither is favoured.
    aside = miss * dot(second.lines.normals[partner], new_normals) / magnification**2 / 2
    pieces = Polylines(places, piece)
    width = pieces.mean(first.width[points] + second.width[partner] / magnification) / 2
    step = sample_step(width, SURROUND * first.diameter)
    offsets = step[piece, None] * GRID
    clearance = CLEARANCE * first.diameter
    own = np.abs(offsets) < 0.65 * width[piece, None] + clearance

    usable, brightness = np.ones(offsets.shape, bool), []
    for eye, centres, axes in ((first, places, normals), (second, landed, new_normals)):
        samples = places_across(centres + axes * aside[:, None], axes, offsets)
        values = interpolated(eye.grey, *samples)
        brightness.append(255 - values if eye.bright else values)
        usable &= clear_of_others(samples, offsets, own, eye.mask, eye.fov, clearance)
    starts = pieces.ends[:, 0]
    counts = np.add.reduceat(usable.astype(np.float32), starts)
    pair = np.add.reduceat(np.array(brightness) * usable, starts, axis=1) / np.maximum(counts, 1)
    counts[counts < counts.max(axis=1, keepdims=True) / 3] = 0
    pair = np.maximum(_held_at_ends(pair, counts > 0), 1)

    kept = counts[:, _MIDDLE].all(axis=1)
    if not kept.any():
        return None
    pair, middle = pair[:, kept], pieces.middles[kept]
    mean = Profiles(
        brightness=pair.mean(axis=0),
        counts=counts[kept],
        step=step[kept],
        mask_width=width[kept],
        piece=piece,
        middle=points[middle],
        centre=places[middle],
        normal=normals[middle],
        inverted=first.bright,
    )
    return PairedProfiles(
        pair=pair / pair.mean(axis=2, keepdims=True),
        mean=mean,
        kind=_agreed(first.kind[points[middle]], second.kind[partner[middle]]),
        vessel=first.vessel[points[middle]],
        length=pieces.sizes[kept] * max(_ROW_SPACING * first.diameter, first.spacing),
        lines=pieces.only(np.asarray(kept)),
    )


def _widest_pieces(eye: Vessels, points: AnyArray, shared: Mask) -> AnyArray:
    """Number the piece of each point, or give -1. The thinnest add time, and little else."""
    piece = cut_pieces(eye.lines.owner[points], shared, _ROWS, _FEWEST_ROWS)
    members = points[piece >= 0]
    widths = Polylines(eye.points[members], piece[piece >= 0]).mean(eye.local_width[members])
    kept = np.sort(np.argsort(-widths, kind="stable")[:_MOST_PIECES])
    return np.where(np.isin(piece, kept), np.searchsorted(kept, piece), -1)


def _held_at_ends(pair: AnyArray, known: Mask) -> AnyArray:
    """Continue each profile level where a neighbour hides it, so that it can be blurred."""
    first = known.argmax(axis=1)[:, None]
    last = SAMPLES - 1 - known[:, ::-1].argmax(axis=1)[:, None]
    return np.take_along_axis(pair, np.arange(SAMPLES).clip(first, last)[None], axis=2)


def _agreed(first: AnyArray, second: AnyArray) -> AnyArray:
    """Return the kind that one photograph gives and the other does not contradict."""
    contradict = (first != second) & (first != UNKNOWN) & (second != UNKNOWN)
    return np.where(contradict, UNKNOWN, np.where(first == UNKNOWN, second, first))
