"""Measuring the vessels of one mask."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.io.files import FILES, Source
from retinal_vessels.io.labels import read_own_kinds
from retinal_vessels.measurement import eye_summary, inputs
from retinal_vessels.measurement.branching import branching_coefficients
from retinal_vessels.measurement.calibre.widths import Calibres, find_calibres
from retinal_vessels.measurement.candidates import find_trunks
from retinal_vessels.measurement.doubts import Evidence, with_doubts, with_errors
from retinal_vessels.measurement.field import SPANS_ACROSS, find_field, fovea_direction, whole_field
from retinal_vessels.measurement.fractal import box_sizes
from retinal_vessels.measurement.grids import etdrs_grid, quadrants
from retinal_vessels.measurement.inputs import Findings
from retinal_vessels.measurement.main_vessels import MainVessels
from retinal_vessels.measurement.region_summaries import VESSEL, Measured, RegionSummaries
from retinal_vessels.measurement.regions import (
    FOV,
    LEAST_ZONE,
    Region,
    as_disc,
    as_point,
    find_regions,
)
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.scale import find_scale, require_possible
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.tortuosity import find_tortuosities
from retinal_vessels.measurement.trunks import Choices
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.progress import Progress, silent
from retinal_vessels.threads import serial_blas
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.drawing import draw_labels
from retinal_vessels.tree.kinds import confidences
from retinal_vessels.tree.lines import pixel_values
from retinal_vessels.tree.segments import Segments
from retinal_vessels.tree.tracing import trace_segments
from retinal_vessels.tree.tree import Tree, grow_tree
from retinal_vessels.vessels.segmentation import Segmentation

Points = Iterable[tuple[float, float]]
_MASK_ERROR = 0.4  # pixels, of a width between two walls that each lie on the grid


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
    left_out: Points = (),
    put_in: Points = (),
    branches: Points = (),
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
        The optic disc as y, x and radius in pixels. It roots the trees, and adds zones B and C and
        lengths in disc diameters.
    fovea
        The fovea as y, x in pixels. With `disc`, it places the field and the temporal side.
    photograph
        The photograph that the mask was made from; a segmentation knows its own. With it, calibre
        comes from the photograph, and the main summaries describe the eye's own field.
    regions
        Further regions to summarise, as (H, W) masks by name.
    kinds
        Integers, (H, W): 0 unknown, 1 artery, 2 vein, 3 both. Or a file of those, or of red, blue
        and green. A dab on a segment labels all of it. They add a summary of each tree and, with
        `disc`, CRAE, CRVE and AVR. A mask file that marks arteries and veins gives its own.
    artery_probability
        A uint8 map of the whole frame at any size, from 0 (vein) to 255 (artery). It gives each
        segment's ``confidence``.
    left_out, put_in, branches
        Points, as y, x, on trunks that CRAE and CRVE are to leave out, to take whatever their
        width, or to replace by their branches.
    """
    settings = settings or MeasureSettings()
    if photograph is None and isinstance(source, Segmentation):
        photograph = source.photograph
    picture = None if photograph is None else as_photograph(photograph)
    mask, visible, fov_source = inputs.mask_and_fov(source, fov, picture)
    if kinds is None and isinstance(source, FILES):
        kinds, _ = read_own_kinds(source)
    belief = artery_probability
    findings = Findings(
        mask,
        visible,
        fov_source,
        picture,
        disc=None if disc is None else as_disc(disc, mask.shape),
        fovea=None if fovea is None else as_point(fovea, "the fovea"),
        kinds=None if kinds is None else inputs.as_labels(kinds, mask.shape),
        artery_map=None if belief is None else inputs.as_artery_probability(belief),
        choices=Choices(
            [as_point(point, "a vessel to leave out") for point in left_out],
            [as_point(point, "a vessel to put in") for point in put_in],
            [as_point(point, "a vessel to replace by its branches") for point in branches],
        ),
        regions=inputs.as_regions(regions or {}, mask.shape),
    )
    progress(0, "Tracing vessels")
    segments = trace_segments(mask, visible, settings.cleaning)
    measured = measure_in_pixels(findings, segments, settings, progress)
    require_possible(settings, measured.pixel_summary)
    return replace(measured, scale=find_scale(settings, measured.pixel_summary))


def measure_in_pixels(
    findings: Findings, segments: Segments, settings: MeasureSettings, progress: Progress = silent
) -> Measurements:
    """Measure findings that have been checked, given the `segments` of their mask."""
    disc, labelled = findings.disc, findings.kinds is not None
    regions, calibres = _regions(findings, settings), None
    tree = grow_tree(segments, findings.kinds, disc)
    if picture := findings.photograph:
        progress(0.5, "Measuring calibre in the photograph")
        with serial_blas:
            calibres = find_calibres(tree, picture, findings.mask, regions[FOV], disc)
        tree = replace(tree, profile=calibres.profile if calibres else tree.profile * np.nan)

    progress(0.9, "Summarising regions")
    field = find_field(regions, disc, findings.fovea)
    boxes = box_sizes(SPANS_ACROSS * field.span)
    field = field if picture else whole_field(regions)
    tortuosities, branching = find_tortuosities(tree.segments), branching_coefficients(tree)
    measured = Measured(tree, tortuosities, branching, _marks(findings, tree), boxes)
    by_region = {name: RegionSummaries(measured, region) for name, region in regions.items()}
    summaries = {
        name: eye_summary.summarise_region(each, name, is_standard=name not in findings.regions)
        for name, each in by_region.items()
    }
    confidence = confidences(tree.segments, tree.kinds, findings.artery_map, findings.mask.shape)
    evidence = _evidence(findings, tree, calibres, confidence)
    trunks, errors = [], np.full(3, np.nan)
    zone, wanted = regions.get("zone_b"), settings.widest_vessels
    if disc and zone and zone.visible_share >= LEAST_ZONE and len(segments):
        trunks = find_trunks(tree, disc, regions[FOV], findings.choices, wanted)
        trunks, errors = with_doubts(trunks, evidence, wanted, disc, regions[FOV])
    main = MainVessels(tree, calibres.estimate, evidence.confidence, field) if calibres else None
    landmarks = eye_summary.Landmarks(disc, findings.fovea)
    summary = eye_summary.summarise_trees(
        measured, by_region[FOV], summaries[FOV], field, main, labelled=labelled
    )
    summary |= eye_summary.summarise_trunks(trunks, zone, landmarks, wanted, labelled=labelled)
    summary |= with_errors(summary, errors)
    summary |= eye_summary.summarise_landmarks(measured, landmarks, labelled=labelled)
    summary |= eye_summary.in_disc_diameters(summary)
    summary.say("calibre_source", "photograph" if picture else "mask")
    summary.say("fov_source", findings.fov_source)
    summary.add("widest_mask_width", segments.widest)
    summary.add("smallest_box", boxes[0])
    summary.add("largest_box", boxes[-1])
    return Measurements(
        tree=tree,
        tortuosities=tortuosities,
        confidence=tree.lines.mean(confidence),
        calibres=calibres,
        candidates=trunks,
        disc=disc,
        pixel_summary=summary.to_dict(),
        pixel_regions={name: each.to_dict() for name, each in summaries.items()},
        settings=settings,
    )


def _regions(findings: Findings, settings: MeasureSettings) -> dict[str, Region]:
    fov, disc = findings.fov, findings.disc
    regions = find_regions(fov, disc, findings.regions)
    if disc and (to_fovea := fovea_direction(disc, findings.fovea)) is not None:
        if settings.quadrants:
            regions = regions | quadrants(fov, disc, to_fovea) | regions
        if settings.etdrs_grid:
            regions = regions | etdrs_grid(fov, disc, to_fovea) | regions
    return regions


def _evidence(
    findings: Findings, tree: Tree, calibres: Calibres | None, confidence: AnyArray
) -> Evidence:
    """Gather what the errors rest on. A kind that a person has changed is not in doubt."""
    lines = tree.lines
    if findings.predicted_kinds is not None:
        predicted = pixel_values(findings.predicted_kinds, lines.points)
        is_changed = lines.mean((predicted & lines.per_point(tree.kind)) == 0) > 0.5
        confidence = np.where(lines.per_point(is_changed), 1, confidence)
    if calibres:
        return Evidence(tree, confidence, calibres.error, calibres.estimate)
    widths = lines.per_point(tree.segments.widths)
    return Evidence(tree, confidence, _MASK_ERROR / np.maximum(widths, 1), widths)


def _marks(findings: Findings, tree: Tree) -> Bytes:
    """Return the bits of vessel, artery and vein for each pixel. Dabs label their whole segment."""
    mask: Mask = findings.mask
    labels = findings.kinds
    if labels is None:
        return mask * np.uint8(VESSEL)
    if tree.kinds.from_dabs:
        kinds = tree.lines.per_point(tree.kind)
        labels = draw_labels(tree.segments, mask, lambda point, _: kinds[point])
    return (labels | np.uint8(VESSEL)) * mask
