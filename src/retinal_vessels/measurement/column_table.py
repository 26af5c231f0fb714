"""The one description of every column: its name, unit, definition and source, in their order."""

# ruff: noqa: E501 (a row of the table is a line)

from typing import NamedTuple


class Column(NamedTuple):
    """`unit` is a power of length, which the scale converts, or else a text such as "degrees"."""

    name: str
    unit: int | str
    definition: str
    source: str = ""


KNUDTSON = "Knudtson et al., Current Eye Research 27(3), 2003"
GRISAN = "Grisan, Foracchia and Ruggeri, IEEE Transactions on Medical Imaging 27(3), 2008"
HART = "Hart et al., International Journal of Medical Informatics 53, 1999"
HUBBARD = "Hubbard et al., Ophthalmology 106(12), 1999"
BENNETT = "Bennett, Rudnicka and Edgar, Graefe's Archive 232(6), 1994"
SIVA, VASCX = "As in SIVA", "As in VascX"

# fmt: off
LEADING = (
    Column("file", "", "The photograph's name in the study."),
    Column("status", "", "ok, or failed if the photograph gave no result."),
    Column("message", "", "Why it failed, or why its results should be looked at."),
    Column("person", "", "The person, from the sheet or the file's name."),
    Column("eye", "", "The eye, right or left, from the sheet or the file's name."),
    Column("visit", "", "The visit, from the sheet or the file's name."),
    Column("date", "", "The day of the visit, from the sheet or the file's name."),
    Column("review", "", "unseen, accepted or excluded."),
    Column("quality", "", "The grade: good, usable or reject. A rejected eye has no measurements until it is accepted."),
    Column("laterality", "", "right or left, from the file or else from the disc and fovea. Empty if they disagree."),
    Column("unit", "", "The unit of the row's lengths: px unless a pixel size is known."),
)
MAIN = (
    Column("crae", 1, "Central retinal artery equivalent: the six widest arteries in zone B, each once, joined by Knudtson's formula.", KNUDTSON),
    Column("crve", 1, "Central retinal vein equivalent: the six widest veins in zone B, each once, joined by Knudtson's formula.", KNUDTSON),
    Column("avr", "", "Artery-to-vein ratio: CRAE over CRVE, from equally many vessels of each kind.", KNUDTSON),
    Column("crae_error", 1, "The standard error of CRAE, from the doubts about each trunk's kind and calibre, forks at the zone's edge, and what the rim hides."),
    Column("crve_error", 1, "The standard error of CRVE, from the same doubts."),
    Column("avr_error", "", "The standard error of the AVR, from the same doubts."),
    Column("calibre_ratio", "", "artery_median_calibre over vein_median_calibre."),
    Column("density", "", "The share of the field's visible pixels that are vessel, of any width.", VASCX),
    Column("fractal_dimension", "", "The box-counting dimension of all vessel pixels in the field."),
    Column("median_calibre", 1, "The width at half depth that halves the area of the main vessels in the field."),
    Column("median_tortuosity", "", "The median of arc over chord along the main vessels in the field, for stretches a fifth as long as the way from disc to fovea.", HART),
)
# What is given for the field of view, each tree and each region.
OF_VESSELS = (
    Column("density", "", "The share of the visible pixels that are vessel.", VASCX),
    Column("fractal_dimension", "", "The box-counting dimension of the vessel pixels."),
    Column("length", 1, "The length of the centrelines."),
    Column("length_density", -1, "The length of the centrelines over the visible area."),
    Column("segments", "", "The number of stretches of vessel between junctions and tips."),
    Column("bifurcations", "", "The number of junctions with three arms."),
    Column("crossings", "", "The number of junctions whose four arms line up as two vessels."),
    Column("complex_junctions", "", "The number of other junctions, with four arms or more."),
    Column("end_points", "", "The number of tips."),
    Column("median_calibre", 1, "The median calibre over all centreline points that have one."),
    Column("median_tortuosity", "", "The median over segments of arc length over chord.", HART),
    Column("median_curvature", -1, "The median over segments of the mean absolute curvature."),
    Column("median_angle", "degrees", "The median angle between the daughters of a bifurcation."),
    Column("branching_coefficient", "", "The median over bifurcations of the daughters' squared calibres, summed, over the parent's.", SIVA),
    Column("mean_tortuosity_density", -1, "Grisan's tortuosity density, as a mean over segments weighted by length.", GRISAN),
    Column("squared_curvature_tortuosity", -2, "The integral of squared curvature along the centrelines, over their length. Junctions and short segments are left out.", HART),
)
OF_REGIONS = (
    Column("visible_share", "", "The share of the region that is in view."),
    Column("area", 2, "The area that is in view."),
    Column("reason", "", "Why each empty measurement is empty."),
)
SKELETON_DIMENSION = Column("zone_c_skeleton_dimension", "", "The box-counting dimension of the centrelines in zone C.", SIVA)
ARCADE_ANGLE = Column("arcade_angle", "degrees", "The angle at the disc's centre between the widest temporal vessels above and below the fovea, two thirds of the way to it.", VASCX)
DISC = (
    Column("disc_y", "px", "The row of the disc's centre."),
    Column("disc_x", "px", "The column of the disc's centre."),
    Column("disc_radius", "px", "The radius of the circle with the disc's area. Zone B lies 2 to 3 of these from its centre, and zone C 2 to 5.", HUBBARD),
)
FOVEA = (
    Column("fovea_y", "px", "The fovea's row."),
    Column("fovea_x", "px", "The fovea's column."),
)
DETAILS = (
    Column("temporal_crae", 1, "CRAE from the four widest arteries of zone B that lie within 100° of the fovea's direction.", KNUDTSON),
    Column("temporal_crve", 1, "CRVE from the four widest veins of zone B that lie within 100° of the fovea's direction.", KNUDTSON),
    Column("crae_vessels", "", "The number of arteries in CRAE."),
    Column("crve_vessels", "", "The number of veins in CRVE."),
    Column("equivalents_basis", "", "The vessels that CRAE, CRVE and AVR rest on, and how much of zone B is in view."),
    Column("summary_basis", "", "The field of the main summaries: the posterior pole, zone C or the field of view."),
    Column("summary_visible_share", "", "The share of that field that is in view."),
    Column("disc_diameter", 1, "The diameter of the circle with the optic disc's area."),
    Column("disc_area", 2, "The optic disc's area."),
    Column("disc_fovea_distance", 1, "The distance from the disc's centre to the fovea."),
    *DISC,
    *FOVEA,
)
BOOKKEEPING = (
    Column("note", "", "The reviewer's note."),
    Column("corrected", "", "The findings that a person has corrected."),
    Column("grader", "", "Who last corrected or reviewed the eye."),
    Column("reviewed_at", "", "When that was."),
    Column("quality_score", "", "0.15 / (0.15 + the relative error that the standard errors and the photograph's faults suggest)."),
    Column("quality_reasons", "", "What lowered the grade."),
    Column("camera", "", "The camera, from the sheet or the file's name."),
    Column("axial_length", "mm", "The eye's length, from the sheet.", BENNETT),
    Column("pixel_size", "", "The side of one pixel on the retina, in the row's unit."),
    Column("scale_source", "", "Where the pixel size came from."),
    Column("calibre_source", "", "Whether calibres were measured in the photograph or in the mask."),
    Column("fov_source", "", "Where the field of view came from."),
    Column("widest_mask_width", 1, "The mask's width that only a tenth of the vessels' length exceeds."),
    Column("smallest_box", 1, "The side of the smallest box of the box counts."),
    Column("largest_box", 1, "The side of the largest box of the box counts."),
    Column("height", "px", "The photograph's height."),
    Column("width", "px", "The photograph's width."),
    Column("vessel_share", "", "The share of the field of view that is vessel."),
    Column("mask", "", "The file of the vessel mask, from the results folder."),
    Column("source", "", "The photograph's file, from the results folder."),
    Column("model", "", "The method and fingerprint of the model that found the vessels."),
    Column("disc_model", "", "The fingerprint of the model that found the disc and fovea."),
    Column("kinds_model", "", "The fingerprint of the model that told arteries from veins."),
    Column("measure_version", "", "The version of the measuring. Rows with different ones cannot be compared."),
)
# Of trunks.csv, where `reason` means something else than it does in the other tables.
OF_TRUNKS = (
    Column("vessel", "", "The number of the vessel in its photograph."),
    Column("kind", "", "artery, vein or unknown."),
    Column("calibre", 1, "The vessel's mean width at half depth over its measured stretch."),
    Column("used", "", "Whether the vessel counts in CRAE or CRVE."),
    Column("inner", "disc radii", "The least distance of the measured stretch from the disc's centre."),
    Column("outer", "disc radii", "The greatest distance of the measured stretch from the disc's centre."),
    Column("y", "px", "The row of the measured stretch's middle."),
    Column("x", "px", "The column of the measured stretch's middle."),
    Column("reason", "", "Why the vessel does not count, or what is unusual about one that does."),
)
# Of visits.csv and changes.csv.
OF_VISITS = (
    Column("photographs", "", "The number of the visit's photographs that the row rests on."),
    Column("eyes", "", "The number of the person's eyes that the row rests on."),
    Column("mix_ups", "", "The number of those photographs that may show another eye."),
    Column("files", "", "The names of those photographs."),
    Column("first_visit", "", "The visit that the change is from: the eye's earliest that can be compared."),
    Column("first_files", "", "The photographs of that visit."),
    Column("days", "days", "The time since that visit."),
    Column("artery_change", "%", "The change in calibre of the arteries that both visits show, at the same blur and magnification."),
    Column("vein_change", "%", "The change in calibre of the veins that both visits show, at the same blur and magnification."),
    Column("ratio_change", "%", "The change in the calibre of those arteries over that of those veins."),
    Column("tortuosity_change", "%", "The change in arc over chord of the stretches that both visits show, as a mean weighted by length."),
    *(Column(f"{name}_change_error", "%", f"The standard error of {name}_change.") for name in ("artery", "vein", "ratio", "tortuosity")),
    Column("arteries", "", "The number of arteries that were matched."),
    Column("veins", "", "The number of veins that were matched."),
    Column("same_eye", "", "Whether the visit's vessels match those of the first."),
    Column("match", "", "The share of the wider vessels in the common view that lie on each other."),
)
# fmt: on
