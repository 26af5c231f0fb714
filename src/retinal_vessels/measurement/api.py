"""Measuring the vessels of one mask."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.files import FILES, Source
from retinal_vessels.io.labels import read_own_kinds
from retinal_vessels.measurement import inputs
from retinal_vessels.measurement.calibre.widths import Calibres, find_calibres
from retinal_vessels.measurement.equivalents.candidates import find_trunks
from retinal_vessels.measurement.equivalents.doubts import Evidence, with_doubts, with_errors
from retinal_vessels.measurement.equivalents.knudtson import equivalents, temporal_equivalents
from retinal_vessels.measurement.inputs import Findings, as_disc, as_point
from retinal_vessels.measurement.missing import Summary, all_missing, with_reason
from retinal_vessels.measurement.regions import FOV, LEAST_ZONE, Region, find_regions
from retinal_vessels.measurement.result import Measurements
from retinal_vessels.measurement.scale import find_scale, require_possible
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.summaries import eye
from retinal_vessels.measurement.summaries.field import find_field
from retinal_vessels.measurement.summaries.grids import regions_on_request
from retinal_vessels.measurement.summaries.main_vessels import MainVessels
from retinal_vessels.measurement.trunks import Choices, Point, Trunk
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.progress import Progress, silent
from retinal_vessels.threads import serial_blas
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.geometry import pixel_values
from retinal_vessels.tree.kinds import confidences
from retinal_vessels.tree.segments import Segments
from retinal_vessels.tree.tracing import trace_segments
from retinal_vessels.tree.tree import Tree, grow_tree
from retinal_vessels.vessels.segmentation import Segmentation

_OF_TRUNKS = (
    *("crae", "crve", "avr", "temporal_crae", "temporal_crve"),
    *("crae_error", "crve_error", "avr_error"),
)
_OTHER_OUTLINE = 0.15  # of the labelled pixels, which is more than a few strokes change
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
    left_out: Iterable[Point] = (),
    put_in: Iterable[Point] = (),
    branches: Iterable[Point] = (),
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
    artery_map = None
    if artery_probability is not None:
        artery_map = inputs.as_artery_probability(artery_probability)
    findings = Findings(
        mask,
        visible,
        fov_source,
        picture,
        disc=None if disc is None else as_disc(disc, mask.shape),
        fovea=None if fovea is None else as_point(fovea, "the fovea"),
        kinds=None if kinds is None else inputs.as_labels(kinds, mask.shape),
        artery_map=artery_map,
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
    disc, photograph = findings.disc, findings.photograph
    regions = find_regions(findings.fov, disc, findings.regions)
    for name, region in regions_on_request(findings, settings).items():
        regions.setdefault(name, region)  # a region that the user drew keeps its name
    tree = grow_tree(segments, findings.kinds, disc)
    calibres = None
    if photograph:
        progress(0.5, "Measuring calibre in the photograph")
        with serial_blas:
            calibres = find_calibres(tree, photograph, findings.mask, regions[FOV], disc)
        tree = replace(tree, profile=calibres.profile if calibres else tree.profile * np.nan)

    progress(0.9, "Summarising regions")
    confidence = confidences(tree.segments, tree.kinds, findings.artery_map, findings.mask.shape)
    evidence = _evidence(findings, tree, calibres, confidence)
    trunks, summary = _measure_trunks(findings, regions, evidence, settings.widest_vessels)
    field = find_field(findings, regions)
    main = MainVessels(tree, calibres.estimate, evidence.confidence, field) if calibres else None
    of_vessels, by_region = eye.summarise_vessels(findings, tree, regions, field, main)
    summary |= of_vessels | eye.summarise_landmarks(findings, tree)
    summary |= eye.in_disc_diameters(summary) | {
        "calibre_source": "photograph" if photograph else "mask",
        "fov_source": findings.fov_source,
        "widest_mask_width": segments.widest,
    }
    return Measurements(
        tree=tree,
        confidence=tree.lines.mean(confidence),
        calibres=calibres,
        candidates=trunks,
        disc=disc,
        pixel_summary=with_reason(summary),
        pixel_regions={name: with_reason(each) for name, each in by_region.items()},
        settings=settings,
    )


def _measure_trunks(
    findings: Findings, regions: dict[str, Region], evidence: Evidence, wanted: int
) -> tuple[list[Trunk], Summary]:
    """Return the vessels through zone B, and the equivalents with their errors."""
    disc, fov, tree = findings.disc, regions[FOV], evidence.tree
    share = regions["zone_b"].visible_share if disc else 0
    trunks, errors = [], np.full(3, np.nan)
    if disc and share >= LEAST_ZONE and len(tree.segments):
        trunks = find_trunks(tree, disc, fov, findings.choices, wanted)
        trunks, errors = with_doubts(trunks, evidence, wanted, disc, fov)
    if disc is None or findings.kinds is None:
        reason = "the optic disc and artery and vein labels are both needed"
        return trunks, all_missing(_OF_TRUNKS, reason)
    if share < LEAST_ZONE:
        return trunks, all_missing(_OF_TRUNKS, f"only {share:.0%} of zone B is in view")
    summary = equivalents(trunks, wanted, share)
    temporal = temporal_equivalents(trunks, disc, findings.to_fovea)
    return trunks, summary | with_errors(summary, errors) | temporal


def _are_drawn_afresh(findings: Findings) -> bool:
    """Tell complete labels, which have outlines of their own, from the model's with a few edits."""
    if findings.kinds is None or findings.predicted_kinds is None:
        return False
    given, predicted = findings.kinds > 0, findings.predicted_kinds > 0
    return bool(np.count_nonzero(given != predicted) > _OTHER_OUTLINE * predicted.sum())


def _evidence(
    findings: Findings, tree: Tree, calibres: Calibres | None, confidence: AnyArray
) -> Evidence:
    """Gather what the errors rest on. A kind that a person has given is not in doubt."""
    lines = tree.lines
    if _are_drawn_afresh(findings):
        confidence = lines.per_point(tree.kinds.agreement)
    elif findings.predicted_kinds is not None:
        predicted = pixel_values(findings.predicted_kinds, lines.points)
        is_changed = lines.mean((predicted & lines.per_point(tree.kind)) == 0) > 0.5
        confidence = np.where(lines.per_point(is_changed), 1, confidence)
    if calibres:
        return Evidence(tree, confidence, calibres.error, calibres.estimate)
    widths = lines.per_point(tree.segments.widths)
    return Evidence(tree, confidence, _MASK_ERROR / np.maximum(widths, 1), widths)
