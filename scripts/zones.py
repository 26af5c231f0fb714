"""Draw the manual's picture of the zones, the field and the trunks, on the sample photograph."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Annulus, Circle
from skimage import data

import retinal_vessels as rv
from retinal_vessels.analysis.overlay import KIND_COLOURS


def main() -> None:
    eye = rv.analyse(data.retina())
    (y, x, radius), fovea, measured = eye.disc, eye.fovea, eye.measure()
    span = math.dist((y, x), fovea)
    figure = Figure((7, 7))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(eye.photograph.pixels)
    middle = (x + fovea[1]) / 2, (y + fovea[0]) / 2
    axes.add_patch(Annulus((x, y), 3 * radius, radius, color="white", alpha=0.25))
    for centre, size, style in (
        ((x, y), radius, "-"),
        ((x, y), 5 * radius, ":"),
        (middle, span, "--"),
    ):
        axes.add_patch(Circle(centre, size, fill=False, color="white", linestyle=style))
    axes.plot([x, fovea[1]], [y, fovea[0]], "+-", color="white", linewidth=0.6)
    for trunk in filter(lambda trunk: trunk.used, measured.candidates):
        rows, columns = np.transpose(measured.tree.lines.points[trunk.points])
        axes.plot(columns, rows, color=KIND_COLOURS[trunk.kind], linewidth=3)
    labels = {
        "zone B, with the used\narteries (yellow) and veins": (x + 2.2 * radius, y - 2.9 * radius),
        "edge of zone C": (x + 2.6 * radius, y + 4.5 * radius),
        "posterior pole": (middle[0] + span + 10, middle[1] + 40),
        "span": (middle[0] + radius, middle[1] - 12),
    }
    for text, place in labels.items():
        axes.text(*place, text, color="white", bbox={"color": "black", "alpha": 0.5})
    axes.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs/images/zones.jpg", dpi=100, facecolor="black")


if __name__ == "__main__":
    main()
