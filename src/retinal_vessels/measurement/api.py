"""Measuring the vessels of one mask."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from retinal_vessels.io.files import Source
from retinal_vessels.measurement import inputs, tables
from retinal_vessels.measurement.calibre import find_calibres
from retinal_vessels.measurement.cleaning import why_untraceable
from retinal_vessels.measurement.equivalents import (
    LEAST_ZONE,
    Widest,
    equivalents,
    no_equivalents,
    widest_trunks,
)
from retinal_vessels.measurement.eye import SPANS_ACROSS, find_field, in_disc_diameters, landmarks
from retinal_vessels.measurement.fractal import box_sizes
from retinal_vessels.measurement.headline import MainVessels, with_headlines
from retinal_vessels.measurement.kinds import (
    TREES,
    segment_kinds,
    with_belief,
)
from retinal_vessels.measurement.region_summaries import RegionSummaries
from retinal_vessels.measurement.regions import (
    FOV,
    Disc,
    as_disc,
    as_point,
    find_regions,
)
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.scale import check_scale, find_scale
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.trunks import find_trunks
from retinal_vessels.measurement.vessels import find_vessels, no_vessels
from retinal_vessels.preprocess.photograph import Photograph, as_photograph
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.segmentation import Segmentation


def measure(
    source: Segmentation | ArrayLike | Source,
    *,
    fov: ArrayLike | Source | None = None,
    disc: Disc | tuple[float, float, float] | None = None,
    fovea: tuple[float, float] | None = None,
    photograph: Photograph | ArrayLike | Source | None = None,
    regions: Mapping[str, ArrayLike] | None = None,
    kinds: ArrayLike | Source | None = None,
    artery_probability: ArrayLike | None = None,
    left_out: Iterable[tuple[float, float]] = (),
    settings: MeasureSettings | None = None,
    progress: Progress = silent,
) -> Measurements:
    """Measure the vessels of a `Segmentation`, or of a mask given as an array or a file.

    Parameters
    ----------
    fov
        The visible retina, (H, W). It defaults to the segmentation's or the photograph's own, and
        for a bare mask to the smallest circle around the vessels. ``summary["fov_source"]`` says
        which was used.
    disc
        The optic disc as y, x and radius in pixels. It adds zones B and C, and lengths in disc
        diameters.
    fovea
        The fovea as y, x in pixels. With `disc`, it marks out the field of the headline summaries.
    photograph
        The photograph that the mask was made from; a segmentation knows its own. With it, calibre
        comes from the photograph, and the headline summaries describe the main vessels.
    regions
        Further regions to summarise, as (H, W) masks by name.
    kinds
        Integers, (H, W): 0 unknown, 1 artery, 2 vein, 3 both. Or a file of those, or of red, blue
        and green. A dab on a segment labels all of it. They add a summary of each tree and, with
        `disc`, CRAE, CRVE and AVR.
    artery_probability
        A uint8 map of the whole frame at any size, from 0 (vein) to 255 (artery). It gives each
        segment's ``confidence``.
    left_out
        Points, as y, x, on vessels that are to be left out of CRAE and CRVE.
    """
    settings = settings or MeasureSettings()
    if photograph is None and isinstance(source, Segmentation):
        photograph = source.photograph
    picture = None if photograph is None else as_photograph(photograph)
    mask, visible, fov_source = inputs.mask_and_fov(source, fov, picture)
    disc = None if disc is None else as_disc(disc, mask.shape)
    fovea = None if fovea is None else as_point(fovea, "the fovea")
    omitted = [as_point(point, "a vessel to leave out") for point in left_out]
    labels = None if kinds is None else inputs.as_labels(kinds, mask.shape)
    parts = find_regions(visible, disc, regions or {})
    scale = find_scale(settings, disc)

    problem = why_untraceable(mask, visible)
    tracing = between(progress, 0, 0.7)
    vessels = no_vessels() if problem else find_vessels(mask, labels, settings, tracing)
    check_scale(settings, parts[FOV].width, disc, vessels.widest)
    found = segment_kinds(vessels, labels)
    if artery_probability is not None:
        belief = inputs.as_artery_probability(artery_probability)
        found = with_belief(found, vessels, belief, mask.shape)
    if found.mixed.any():
        vessels = vessels.with_profile(np.where(found.mixed, np.nan, vessels.profile))
    calibres, unresolved = None, np.zeros(len(vessels.profile), bool)
    if picture is not None:
        progress(0.7, "Measuring calibre in the photograph")
        calibres = find_calibres(vessels, picture, mask, visible, parts[FOV].width)
        unresolved = calibres.unresolved if calibres else unresolved
        vessels = vessels.with_profile(calibres.profile if calibres else vessels.profile * np.nan)

    progress(0.9, "Summarising regions")
    field = find_field(visible, parts, disc, fovea)
    boxes = box_sizes(SPANS_ACROSS * field.span)
    by_region = {
        name: RegionSummaries(vessels, part, boxes, scale.size) for name, part in parts.items()
    }
    summaries = {name: each.whole(mask, problem) for name, each in by_region.items()}
    main = MainVessels(vessels, calibres.estimate, field, boxes, scale.size) if calibres else None
    summary = with_headlines(summaries[FOV], main)
    widest: Widest = {}
    if disc is None or labels is None:
        summary |= no_equivalents("the optic disc and artery and vein labels are both needed")
    elif (share := parts["zone_b"].visible_share) < LEAST_ZONE:
        summary |= no_equivalents(f"only {share:.0%} of zone B is in view")
    else:
        zone, wanted = parts["zone_b"], settings.widest_vessels
        unwanted = {vessels.segment_at(point) for point in omitted}
        trunks = find_trunks(vessels, found.kind, disc, zone)
        widest = widest_trunks((t for t in trunks if unwanted.isdisjoint(t.family)), wanted)
        summary |= equivalents(widest, wanted, zone.visible_share, scale.size)
    summary |= landmarks(disc, fovea, scale.size)
    for name, kind in TREES.items() if labels is not None else ():
        tree = by_region[FOV].tree(found.kind == kind)
        summary |= (tree | main.summary(found.kind == kind) if main else tree).renamed(name + "_{}")
    summary |= in_disc_diameters(summary)
    rows = [{"region": n, **part.to_dict(), "unit": scale.unit} for n, part in summaries.items()]
    return Measurements(
        segments=tables.segment_table(vessels, unresolved, found, widest, disc, scale),
        junctions=tables.junction_table(vessels),
        end_points=tables.point_table(vessels.end_points),
        regions=pd.DataFrame(rows),
        points=tables.profile_table(vessels, unresolved, scale),
        summary={
            **summary.to_dict(),
            "unit": scale.unit,
            "pixel_size": scale.size,
            "scale_source": scale.source,
            "calibre_source": "mask" if picture is None else "photograph",
            "fov_source": fov_source,
            "smallest_box": float(boxes[0] * scale.size),
            "largest_box": float(boxes[-1] * scale.size),
        },
        centrelines=vessels.lines.split(vessels.lines.points),
        profiles=vessels.lines.split(vessels.profile * scale.size),
        settings=settings,
        vessels=vessels,
        calibres=calibres,
    )
