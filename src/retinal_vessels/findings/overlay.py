"""Drawing findings on their photograph."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from retinal_vessels.arrays import Bytes, Mask, bounding_box
from retinal_vessels.io.trees import ARTERY, VEIN
from retinal_vessels.measurement.regions import ZONES

# Yellow and blue stand out on an orange fundus, and differ for every kind of colour blindness.
COLOURS = {
    "vessel": "#00ffff",
    "artery": "#ffe600",
    "vein": "#1f6fff",
    "crossing": "#ffffff",
    "disc": "#ffffff",
    "zone": "#9dffb0",
    "fovea": "#ffffff",
    "equivalent": "#ff4dff",
}
KIND_COLOURS = {1: COLOURS["artery"], 2: COLOURS["vein"], 3: COLOURS["crossing"]}
_PALETTE = np.array(
    [ImageColor.getrgb(colour) for colour in (COLOURS["vessel"], *KIND_COLOURS.values())], np.uint8
)
_TRUNK_EDGE = "#ffffff"
_RGB = np.dtype("V3")
_OPACITY = 180 / 255
_PREVIEW_SIDE = 520


def overlay(pixels: Bytes, mask: Mask, fov: Mask, kinds: Bytes | None = None) -> Image.Image:
    """Draw vessels on a photograph. The surround is blanked: cameras burn names into it."""
    picture = np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels.copy()
    colours = picture.view(_RGB).ravel()
    vessels = np.flatnonzero(mask)
    below = colours.take(vessels).view(np.uint8).reshape(-1, 3)
    tints = _PALETTE[0] if kinds is None else _PALETTE.take(kinds.take(vessels), axis=0)
    blended = below * np.float32(1 - _OPACITY) + tints * np.float32(_OPACITY)
    colours[vessels] = blended.round().astype(np.uint8).view(_RGB).ravel()
    colours[~fov.ravel()] = bytes(3)
    return Image.fromarray(picture)


def draw_anatomy(
    picture: Image.Image, disc: Sequence[Any] | None, fovea: tuple[float, float] | None
) -> None:
    """Add the disc with its zones, and the fovea."""
    draw, width = ImageDraw.Draw(picture), _line_width(picture)
    if disc:
        y, x, radius = disc[:3]
        draw.circle((x, y), radius, outline=COLOURS["disc"], width=width)
        for radii in {radii for zone in ZONES.values() for radii in zone}:
            draw.circle((x, y), radii * radius, outline=COLOURS["zone"], width=width)
    if fovea:
        (y, x), arm = fovea, 9 * width
        draw.line((x - arm, y, x + arm, y), COLOURS["fovea"], width)
        draw.line((x, y - arm, x, y + arm), COLOURS["fovea"], width)


def draw_trunks(picture: Image.Image, lines: list[list[list[float]]], kinds: Bytes) -> None:
    """Add the stretches that gave CRAE and CRVE, each in the colour of its kind, edged in white."""
    draw, width = ImageDraw.Draw(picture), _line_width(picture)
    for line in lines:
        rows, columns = np.rint(line).astype(int).clip(0, np.subtract(kinds.shape, 1)).T
        along = kinds[rows, columns]
        is_artery = np.count_nonzero(along == ARTERY) > np.count_nonzero(along == VEIN)
        points = [(x, y) for y, x in (*line[:-1:width], line[-1])]  # since each joint is slow
        draw.line(points, _TRUNK_EDGE, 5 * width, joint="curve")
        draw.line(points, KIND_COLOURS[ARTERY if is_artery else VEIN], 3 * width, joint="curve")


def _line_width(picture: Image.Image) -> int:
    return max(1, round(min(picture.size) / 400))


def preview(picture: Image.Image, fov: Mask) -> Image.Image:
    """Return the retina in small."""
    rows, columns = bounding_box(fov)
    box = columns.start, rows.start, columns.stop, rows.stop
    width, height = columns.stop - columns.start, rows.stop - rows.start
    scale = min(1, _PREVIEW_SIDE / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return picture.resize(size, Image.Resampling.BILINEAR, box, reducing_gap=1.5)
