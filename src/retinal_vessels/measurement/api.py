"""Measuring the vessels of one mask."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from retinal_vessels.arrays import Mask
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.files import Source
from retinal_vessels.io.labels import load_mask, load_vessels
from retinal_vessels.measurement import tables
from retinal_vessels.measurement.cleaning import why_untraceable
from retinal_vessels.measurement.equivalents import equivalents, no_equivalents
from retinal_vessels.measurement.fractal import box_sizes
from retinal_vessels.measurement.kinds import as_kinds, segment_kinds
from retinal_vessels.measurement.regions import FOV, Disc, as_disc, enclosing_circle, find_regions
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.summary import summarise
from retinal_vessels.measurement.vessels import find_vessels, no_vessels
from retinal_vessels.progress import Progress, between, silent
from retinal_vessels.segmentation import Segmentation


def measure(
    source: Segmentation | ArrayLike | Source,
    *,
    fov: ArrayLike | Source | None = None,
    disc: Disc | tuple[float, float, float] | None = None,
    regions: Mapping[str, ArrayLike] | None = None,
    kinds: ArrayLike | None = None,
    settings: MeasureSettings | None = None,
    progress: Progress = silent,
) -> Measurements:
    """Measure the vessels of a `Segmentation`, or of a mask given as an array or a file.

    Parameters
    ----------
    fov
        The visible retina, (H, W). It defaults to the segmentation's own, and for a bare mask to
        the smallest circle around the vessels. ``summary["fov_source"]`` says which was used.
    disc
        The optic disc as y, x and radius in pixels. It adds zones B and C.
    regions
        Further regions to summarise, as (H, W) masks by name.
    kinds
        Integers, (H, W): 0 unknown, 1 artery, 2 vein. A dab on a segment labels all of it. With
        `disc`, they give CRAE, CRVE and AVR.
    """
    settings = settings or MeasureSettings()
    mask, visible, fov_source = _mask_and_fov(source, fov)
    disc = None if disc is None else as_disc(disc)
    labels = None if kinds is None else as_kinds(kinds, mask.shape)
    parts = find_regions(visible, disc, regions or {})

    problem = why_untraceable(mask, visible)
    vessels = no_vessels() if problem else find_vessels(mask, settings, between(progress, 0, 0.9))
    progress(0.9, "Summarising regions")
    kind = segment_kinds(vessels, labels)
    boxes = box_sizes(int(np.count_nonzero(visible)))
    summaries = {
        name: summarise(mask, vessels, region, boxes, settings.scale, problem)
        for name, region in parts.items()
    }
    if disc is None or labels is None:
        central = no_equivalents("the optic disc and artery and vein labels are both needed")
    else:
        central = equivalents(vessels, kind, disc, parts["zone_b"].visible, settings)
    unit = settings.result_unit
    rows = [{"region": name, **part.to_dict(), "unit": unit} for name, part in summaries.items()]
    return Measurements(
        segments=tables.segment_table(vessels, kind, settings),
        junctions=tables.junction_table(vessels),
        end_points=tables.point_table(vessels.end_points),
        regions=pd.DataFrame(rows),
        points=tables.profile_table(vessels, settings),
        summary={
            **(summaries[FOV] | central).to_dict(),
            "unit": unit,
            "fov_source": fov_source,
            **({f"disc_{name}": value for name, value in disc._asdict().items()} if disc else {}),
            "smallest_box": float(boxes[0] * settings.scale),
            "largest_box": float(boxes[-1] * settings.scale),
        },
        centrelines=vessels.lines.split(vessels.lines.points),
        profiles=vessels.lines.split(vessels.profile * settings.scale),
        settings=settings,
    )


def _mask_and_fov(
    source: Segmentation | ArrayLike | Source, fov: ArrayLike | Source | None
) -> tuple[Mask, Mask, str]:
    mask = source.mask if isinstance(source, Segmentation) else load_vessels(source, "The mask")
    if mask.ndim != 2 or not mask.size:
        raise InputError(f"The mask has the shape {mask.shape}. Give one 2-D image.")
    if fov is not None:
        visible, origin = load_mask(fov, "The FOV"), "the given FOV mask"
        require_size("the FOV mask", visible, mask.shape)
    elif isinstance(source, Segmentation):
        visible, origin = source.fov, "the segmentation's own FOV"
    elif mask.any():
        visible = enclosing_circle(mask)
        origin = "the smallest circle around the vessels (no FOV was given)"
    else:
        visible, origin = np.ones(mask.shape, bool), "the whole frame (no FOV was given)"
    return mask & visible, visible, origin
