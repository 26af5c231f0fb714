"""Every tool, by its name."""

from typing import NamedTuple

from retinal_vessels.io.labels import BACKGROUND, VESSEL


class Tool(NamedTuple):
    """The `role` of its layer, the `mode` that napari puts that in, and what the user does then.

    A `brush` has this size at first on a photograph 565 pixels across, and paints `label`.
    """

    role: str
    mode: str
    advice: str
    key: str = ""
    brush: float = 0
    label: int = VESSEL


MARKS = {"Leave out": "left_out", "Put in": "put_in", "Branches": "branches"}  # and their findings
VESSEL_TOOLS = ("Swap", *MARKS)
MASK_TOOLS = ("Trace", "Delete", "Cut", "Add", "Erase")

# In napari's "pick" mode a drag does not pan, unless Space is held, and nothing is painted.
TOOLS = {
    "Vessel": Tool("strokes", "paint", "Paint along a vessel.", "Q", 1.4),
    "Background": Tool("strokes", "paint", "Paint over what is no vessel.", "W", 5, BACKGROUND),
    "Erase strokes": Tool("strokes", "erase", "Remove strokes.", brush=5),
    "Trace": Tool(
        "vessels",
        "pick",
        "Click along a vessel or across a break. Esc, or a second click, ends the trace.",
        "T",
    ),
    "Delete": Tool(
        "vessels", "pick", "Click a false branch or island, or drag a lasso round many.", "D"
    ),
    "Cut": Tool("vessels", "pick", "Drag a line between two vessels that have merged.", "C"),
    "Add": Tool("vessels", "paint", "Paint a missed vessel into the mask.", brush=2),
    "Erase": Tool("vessels", "erase", "Erase from the mask what is no vessel.", brush=10),
    "Disc": Tool(
        "optic disc", "add_ellipse", "Drag the disc or its handles, or drag out a new one."
    ),
    "Fovea": Tool("fovea", "add", "Click on the fovea."),
    "Swap": Tool(
        "arteries and veins", "pan_zoom", "Click a vessel to swap artery and vein, to its tips."
    ),
    "Leave out": Tool(
        "arteries and veins",
        "pan_zoom",
        "Click a vessel to leave it out of the AVR, or to take it back.",
    ),
    "Put in": Tool(
        "arteries and veins",
        "pan_zoom",
        "Click a vessel to count it in the AVR whatever its width, or to take that back.",
    ),
    "Branches": Tool(
        "arteries and veins",
        "pan_zoom",
        "Click a trunk to count its branches in its place, or to take that back.",
    ),
    "Region": Tool("regions", "add_polygon", "Draw a shape that is to be measured apart."),
}
