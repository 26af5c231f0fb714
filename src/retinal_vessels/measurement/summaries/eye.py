"""Putting together the numbers of one eye, in pixels."""

import math

import numpy as np

from retinal_vessels.arrays import Bytes
from retinal_vessels.measurement.columns import FIELD_COLUMNS, IN_DISC_DIAMETERS
from retinal_vessels.measurement.inputs import Findings
from retinal_vessels.measurement.missing import Summary, all_missing, or_missing
from retinal_vessels.measurement.regions import FOV, LEAST_ZONE, Region
from retinal_vessels.measurement.summaries.branching import arcade_angle
from retinal_vessels.measurement.summaries.centrelines import Centrelines
from retinal_vessels.measurement.summaries.cover import VESSEL, Cover, box_sizes, pixel_bits
from retinal_vessels.measurement.summaries.field import SPANS_ACROSS, Field
from retinal_vessels.measurement.summaries.main_vessels import MainVessels
from retinal_vessels.tree.drawing import draw_labels
from retinal_vessels.tree.kinds import TREES
from retinal_vessels.tree.tree import Tree

_LEAST_FIELD = 0.5  # the share of the field that must be in view


def summarise_vessels(
    findings: Findings,
    tree: Tree,
    regions: dict[str, Region],
    field: Field,
    main: MainVessels | None,
) -> tuple[Summary, dict[str, Summary]]:
    """Return the summary of all vessels and of each tree, and that of each region by name."""
    bits = pixel_bits(findings.mask, _labels(findings, tree))
    sizes = box_sizes(SPANS_ACROSS * field.span)
    centrelines = Centrelines(tree)
    by_region, in_fov = {}, Cover(bits, regions[FOV], sizes)
    for name, region in regions.items():
        cover = in_fov if name == FOV else Cover(bits, region, sizes)
        vessels = centrelines.summary(cover, VESSEL)
        if name == "zone_c":
            vessels["skeleton_dimension"] = cover.dimension_of_points(tree.lines.points)
        share = region.visible_share
        if 0 < share < LEAST_ZONE and name not in findings.regions:
            vessels = all_missing(vessels, f"only {share:.0%} of the region is in view")
        by_region[name] = {"visible_share": share, "area": float(region.area), **vessels}

    in_field = Cover(bits, field.region, sizes)
    field_share = field.region.visible_share

    def of_field(bit: int) -> Summary:
        if field_share < _LEAST_FIELD:
            return all_missing(FIELD_COLUMNS, f"only {field_share:.0%} of {field.name} is in view")
        return in_field.summary(bit) | (main.summary(bit) if main else {})

    summary = by_region[FOV] | of_field(VESSEL)
    summary |= {f"{FOV}_{name}": by_region[FOV][name] for name in FIELD_COLUMNS}
    summary |= {"summary_basis": field.name, "summary_visible_share": field_share}
    summary |= {"smallest_box": float(sizes[0]), "largest_box": float(sizes[-1])}
    if findings.kinds is not None:
        for prefix, kind in TREES.items():
            of_tree = centrelines.summary(in_fov, kind) | of_field(kind)
            summary |= {f"{prefix}_{name}": value for name, value in of_tree.items()}
        ratio = summary["artery_median_calibre"] / summary["vein_median_calibre"]
        summary["calibre_ratio"] = or_missing(ratio, "the calibre of one tree is not known")
    return summary, by_region


def summarise_landmarks(findings: Findings, tree: Tree) -> Summary:
    """Return the places and sizes of the landmarks that are known, and the arcades' angles."""
    disc, fovea, to_fovea = findings.disc, findings.fovea, findings.to_fovea
    summary: Summary = {}
    if disc:
        summary |= {f"disc_{name}": float(value) for name, value in disc._asdict().items()}
        summary |= {"disc_diameter": 2.0 * disc.radius, "disc_area": math.pi * disc.radius**2}
    if fovea:
        summary |= {"fovea_y": float(fovea[0]), "fovea_x": float(fovea[1])}
    if disc and fovea:
        summary["disc_fovea_distance"] = math.dist(fovea, disc[:2])
    if disc and to_fovea is not None:
        chosen = {"arcade_angle": np.ones(len(tree.kind), bool)}
        if findings.kinds is not None:
            chosen |= {f"{name}_arcade_angle": tree.kind == kind for name, kind in TREES.items()}
        for column, segments in chosen.items():
            summary[column] = arcade_angle(tree, segments, disc, to_fovea)
    return summary


def in_disc_diameters(summary: Summary) -> Summary:
    """Return a summary's lengths again as ``*_dd``, if it has a disc."""
    if not (diameter := summary.get("disc_diameter")):
        return {}
    return {f"{name}_dd": summary[name] / diameter for name in IN_DISC_DIAMETERS if name in summary}


def _labels(findings: Findings, tree: Tree) -> Bytes | None:
    """Return each pixel's kind. A dab labels its whole segment."""
    if not tree.kinds.from_dabs:
        return findings.kinds
    kinds = tree.lines.per_point(tree.kind)
    return draw_labels(tree.segments, findings.mask, lambda point, _: kinds[point])
