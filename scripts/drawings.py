"""Draw the manual's diagrams of the zones, the field and the trunks, as SVG.

Every shape is placed in disc radii from the disc's centre, so the diagrams are to scale.
"""

import math
from pathlib import Path

IMAGES = Path(__file__).parents[1] / "docs/images"
ARTERY, VEIN, MEASURED = "#d9a400", "#2f6fd0", "#e020c0"  # as in the viewer
RETINA, DISC, LIGHT, DARK, INK = "#fbe9dc", "#fffbe6", "#d5ebe3", "#9fd0bf", "#222222"
SPAN = 5.4  # from the disc to the fovea, in a typical eye


class Drawing:
    """An SVG picture. `look_at` says where the disc is, and how large."""

    def __init__(self, width: int, height: int) -> None:
        self.parts = [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
            f' viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="13">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
        ]

    def look_at(self, x: float, y: float, radius: float) -> None:
        self.x, self.y, self.radius = x, y, radius

    def place(self, x: float, y: float) -> tuple[float, float]:
        return round(self.x + x * self.radius, 1), round(self.y + y * self.radius, 1)

    def circle(self, radius: float, fill: str, x: float = 0) -> None:
        across, down = self.place(x, 0)
        self.parts.append(
            f'<circle cx="{across}" cy="{down}" r="{radius * self.radius:.1f}"'
            f' fill="{fill}" stroke="#777777"/>'
        )

    def line(self, points: list[tuple[float, float]], colour: str = INK, width: float = 1) -> None:
        path = " ".join("{},{}".format(*self.place(*point)) for point in points)
        self.parts.append(
            f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"'
            ' stroke-linejoin="round"/>'
        )

    def text(self, x: float, y: float, *lines: str, anchor: str = "middle") -> None:
        across, down = self.place(x, y)
        for index, line in enumerate(lines):
            self.parts.append(
                f'<text x="{across}" y="{down + 4 + 17 * index:.1f}" fill="{INK}"'
                f' text-anchor="{anchor}">{line}</text>'
            )

    def save(self, name: str) -> None:
        (IMAGES / name).write_text("\n".join([*self.parts, "</svg>\n"]), "utf-8")


def zones() -> None:
    drawing = Drawing(640, 350)
    drawing.look_at(175, 175, 33)
    for radius, fill in ((5, LIGHT), (3, DARK), (2, RETINA), (1, DISC)):
        drawing.circle(radius, fill)
    drawing.text(0, -0.5, "disc")
    drawing.text(0, -2.5, "zone B")
    drawing.text(0, -4, "zone C")
    drawing.line([(0, 0), (SPAN, 0)])
    for radius in (0, 1, 2, 3, 5):
        drawing.line([(radius, -0.12), (radius, 0.12)])
        drawing.text(radius - 0.2, 0.4, str(radius))
    drawing.circle(0.13, INK, SPAN)
    drawing.text(SPAN + 0.3, 0, "fovea, one span from the disc's centre", anchor="start")
    drawing.text(
        SPAN + 0.3,
        -4,
        "In disc radii from the disc's centre,",
        "zone B lies from 2 to 3,",
        "and zone C from 2 to 5.",
        anchor="start",
    )
    drawing.save("zones.svg")


def field() -> None:
    drawing = Drawing(780, 320)
    rim, scale = 3.1 * SPAN / 2, 14

    drawing.look_at(130 - SPAN / 2 * scale, 130, scale)
    drawing.circle(rim, RETINA, SPAN / 2)
    drawing.circle(SPAN, DARK, SPAN / 2)
    drawing.circle(SPAN / 4, RETINA)
    drawing.circle(1, DISC)
    drawing.line([(0, 0), (SPAN, 0)])
    drawing.circle(0.25, INK, SPAN)
    drawing.text(SPAN / 2 + 0.5, -0.8, "span")
    drawing.text(
        SPAN / 2,
        rim + 1.3,
        "Most gazes: the posterior pole,",
        "within a span of the point midway,",
        "less a quarter span round the disc",
    )

    drawing.look_at(390, 130, scale)
    for radius, fill in ((rim, RETINA), (5, DARK), (2, RETINA), (1, DISC)):
        drawing.circle(radius, fill)
    drawing.text(
        0,
        rim + 1.3,
        "The disc within 2.3 radii",
        "of the middle: zone C.",
        f"A span is taken as {SPAN} radii",
    )

    drawing.look_at(650, 130, scale)
    drawing.circle(rim, DARK)
    drawing.text(
        0,
        rim + 1.3,
        "No disc, or a bare mask:",
        "the field of view. A span is",
        "taken as its width over 3.1",
    )
    drawing.save("field.svg")


def _polar(*points: tuple[float, float]) -> list[tuple[float, float]]:
    """Turn (radius, degrees anticlockwise) into (x, y)."""
    return [(r * math.cos(math.radians(a)), -r * math.sin(math.radians(a))) for r, a in points]


def trunks() -> None:
    drawing = Drawing(780, 430)
    drawing.look_at(390, 205, 48)
    for radius, fill in ((3, LIGHT), (2, "white"), (1, DISC)):
        drawing.circle(radius, fill)

    def vessel(colour: str, width: int, *points: tuple[float, float], counts: bool = False) -> None:
        if counts:
            drawing.line(_polar(*points), MEASURED, width + 8)
        drawing.line(_polar(*points), colour, width)

    vessel(VEIN, 9, (0.3, 35), (3.7, 35))
    vessel(VEIN, 9, (2, 35), (3, 35), counts=True)
    drawing.text(3.3, -2.3, "A trunk is measured", "across zone B.", anchor="start")

    vessel(ARTERY, 7, (0.3, -35), (2.6, -35))
    vessel(ARTERY, 5, (3.7, -27), (2.6, -35), (3.7, -43))
    vessel(ARTERY, 7, (2, -35), (2.55, -35), counts=True)
    drawing.text(3.5, 2, "One that forks there is", "measured up to the fork.", anchor="start")

    vessel(ARTERY, 7, (0.3, 145), (1.4, 145))
    for side in (-1, 1):
        vessel(ARTERY, 5, (1.4, 145), (2, 145 + 11 * side), (3.7, 145 + 11 * side))
        vessel(ARTERY, 5, (2, 145 + 11 * side), (3, 145 + 11 * side), counts=True)
    drawing.text(-3.3, -2.7, "Branches that part before", "the zone are two trunks.", anchor="end")

    vessel(VEIN, 9, (0.3, 215), (2.1, 215))
    for side in (-1, 1):
        vessel(VEIN, 6, (2.1, 215), (2.3, 215 + 6 * side), (3.7, 215 + 14 * side))
        vessel(VEIN, 6, (2.3, 215 + 6 * side), (3, 215 + 11 * side), counts=True)
    drawing.text(
        -3.3,
        2.1,
        "If under 0.15 radii of a",
        "trunk can be measured,",
        "its branches stand in.",
        anchor="end",
    )

    drawing.text(0, -2.5, "zone B")
    drawing.text(0, 4.2, "Yellow: artery. Blue: vein. Magenta: the stretch that is measured.")
    drawing.save("trunks.svg")


if __name__ == "__main__":
    zones()
    field()
    trunks()
