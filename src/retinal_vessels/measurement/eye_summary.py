"""Putting together the numbers of one eye, in pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from retinal_vessels.measurement.branching import arcade_angle
from retinal_vessels.measurement.columns import FIELD_COLUMNS, IN_DISC_DIAMETERS
from retinal_vessels.measurement.equivalents import equivalents, temporal_equivalents, unknown
from retinal_vessels.measurement.field import LEAST_FIELD, Field, fovea_direction
from retinal_vessels.measurement.main_vessels import MainVessels
from retinal_vessels.measurement.region_summaries import VESSEL, Measured, RegionSummaries
from retinal_vessels.measurement.regions import FOV, LEAST_ZONE, Region
from retinal_vessels.measurement.summary import Summary
from retinal_vessels.measurement.trunks import Trunk
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.kinds import TREES

_EQUIVALENTS = ("crae", "crve", "avr", "temporal_crae", "temporal_crve")


@dataclass(frozen=True, eq=False)
class Landmarks:
    disc: Disc | None
    fovea: tuple[float, float] | None


def summarise_region(summaries: RegionSummaries, name: str, *, is_standard: bool) -> Summary:
    """Describe a region. A standard one that is hardly in view gives no numbers but its size."""
    summary, share = summaries.whole(), summaries.region.visible_share
    if name == "zone_c":
        summary |= summaries.skeleton_dimension()
    if is_standard and 0 < share < LEAST_ZONE:
        names = [name for name in summary.values if name not in ("visible_share", "area")]
        summary |= unknown(names, f"only {share:.0%} of the region is in view")
    return summary


def summarise_trees(
    measured: Measured,
    in_fov: RegionSummaries,
    whole: Summary,
    field: Field,
    main: MainVessels | None,
    *,
    labelled: bool,
) -> Summary:
    """Describe all vessels, whose summary in the FOV is `whole`, and then each tree."""
    in_field = RegionSummaries(measured, field.region)
    if field.region is in_fov.region:
        in_field = in_fov

    def of_field(bit: int) -> Summary:
        if (share := field.region.visible_share) < LEAST_FIELD and in_field is not in_fov:
            return unknown(FIELD_COLUMNS, f"only {share:.0%} of {field.name} is in view")
        chosen = None if bit == VESSEL else measured.tree.kind == bit
        return in_field.cover(bit) | (main.summary(chosen) if main else Summary())

    summary = whole | of_field(VESSEL) | whole.only(FIELD_COLUMNS).renamed(FOV + "_{}")
    summary.say("summary_basis", field.name)
    summary.add("summary_visible_share", field.region.visible_share)
    if labelled:
        for name, kind in TREES.items():
            summary |= (in_fov.of(kind) | of_field(kind)).renamed(name + "_{}")
        artery, vein = (summary.values[f"{name}_median_calibre"] for name in TREES)
        summary.add("calibre_ratio", artery / vein, "the calibre of one tree is not known")
    return summary


def summarise_trunks(
    trunks: Sequence[Trunk], zone: Region | None, at: Landmarks, wanted: int, *, labelled: bool
) -> Summary:
    if zone is None or at.disc is None or not labelled:
        return unknown(_EQUIVALENTS, "the optic disc and artery and vein labels are both needed")
    if zone.visible_share < LEAST_ZONE:
        return unknown(_EQUIVALENTS, f"only {zone.visible_share:.0%} of zone B is in view")
    temporal = temporal_equivalents(trunks, at.disc, fovea_direction(at.disc, at.fovea))
    return equivalents(trunks, wanted, zone.visible_share) | temporal


def summarise_landmarks(measured: Measured, at: Landmarks, *, labelled: bool) -> Summary:
    """Return the places and sizes of the landmarks that are known, and the arcades' angles."""
    summary, disc, fovea, tree = Summary(), at.disc, at.fovea, measured.tree
    if disc is not None:
        for name, value in disc._asdict().items():
            summary.add(f"disc_{name}", float(value))
        summary.add("disc_diameter", 2.0 * disc.radius)
        summary.add("disc_area", math.pi * disc.radius**2)
    if fovea is not None:
        summary.add("fovea_y", fovea[0])
        summary.add("fovea_x", fovea[1])
    if disc is None or fovea is None:
        return summary
    summary.add("disc_fovea_distance", math.dist(fovea, disc[:2]))
    if (to_fovea := fovea_direction(disc, fovea)) is not None:
        chosen = {"arcade_angle": tree.kind >= 0}
        if labelled:
            chosen |= {f"{name}_arcade_angle": tree.kind == kind for name, kind in TREES.items()}
        for name, segments in chosen.items():
            angle = arcade_angle(tree, segments, disc, to_fovea)
            summary.add(name, angle, "the two arcades were not both found")
    return summary


def in_disc_diameters(summary: Summary) -> Summary:
    """Return a summary's lengths again as ``*_dd``, if it has a disc."""
    converted = Summary()
    if diameter := summary.values.get("disc_diameter"):
        for name in filter(summary.values.__contains__, IN_DISC_DIAMETERS):
            value, reason = summary.values[name], summary.reasons.get(name, "")
            converted.add(f"{name}_dd", value / diameter, reason)
    return converted
