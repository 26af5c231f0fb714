"""Simulated pictures that are no retina: outer eyes, OCT scans, and anything else."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from retina_paint import (
    Picture,
    Rng,
    Size,
    any_size,
    as_image,
    as_values,
    between,
    curve,
    grid,
    lay,
    mottle,
    noise,
    ramp,
    reflections,
    sample,
    shade,
    strokes,
)

_SKIN = [(0.85, 0.62, 0.5), (0.75, 0.5, 0.38), (0.5, 0.3, 0.2), (0.3, 0.17, 0.1), (0.9, 0.55, 0.5)]
_IRIS = [
    (0.3, 0.16, 0.08),
    (0.13, 0.08, 0.06),
    (0.5, 0.28, 0.1),
    (0.35, 0.45, 0.55),
    (0.4, 0.4, 0.3),
]
# Clear, with a cataract, and with a red reflex.
_PUPIL = [(0.03, 0.03, 0.03)] * 3 + [(0.6, 0.63, 0.62), (0.8, 0.8, 0.78), (0.4, 0.45, 0.5)]
_PUPIL += [(0.6, 0.55, 0.4), (0.55, 0.5, 0.47), (0.7, 0.25, 0.1)]


def outer_eye(rng: Rng) -> Picture:
    """Draw an eye from the front, from a view with its brow to one that the pupil fills."""
    size, centre = any_size(rng, 1.9), rng.normal(0.5, 0.06, 2)
    radius = between(rng, 0.2, 1.1)  # of the iris, in half widths
    x, y = (axis / radius for axis in grid(size, centre))
    away, pixels = np.hypot(x, y * rng.uniform(0.92, 1.08)), radius * size[0] / 2
    white = shade(rng, [(0.85, 0.8, 0.78), (0.85, 0.72, 0.6), (0.85, 0.62, 0.6)])
    values = white * mottle(rng, size, 0.15) * np.exp(-rng.uniform(0, 0.12) * away**2)
    veins = [
        (
            curve(rng.random(2) * size, rng.uniform(0, 7) + rng.normal(0, 0.4, 12).cumsum(), 50),
            width,
        )
        for width in rng.uniform(0.2, 1.3, rng.choice([0, 15, 70]))
    ]
    values = lay(values, np.float32([0.7, 0.2, 0.2]), strokes(size, veins, 0.5) * rng.random())
    values = lay(
        values, _iris(rng, size, away, np.arctan2(y, x)), ramp(1 - away, between(rng, 0.04, 0.25))
    )
    pupil = shade(rng, _PUPIL, 0.15) * mottle(rng, size, 0.3) * np.exp(-rng.random() * away**2)
    values = lay(values, pupil, ramp(rng.uniform(0.2, 0.8) - away, between(rng, 0.02, 0.12)))
    if rng.random() < 0.9:
        values = reflections(values, rng, centre * size, 0.7 * pixels)
    values = _with_lids(values, rng, x, y, centre * size, pixels)
    values = values * np.exp(rng.uniform(0, 0.4) * noise(rng, size, 3))
    if rng.random() < 0.1:
        values = values[..., [0, 0, 0]]
    return _finished(values, rng)


def _iris(rng: Rng, size: Size, away: np.ndarray, angle: np.ndarray) -> np.ndarray:
    spokes = angle + 0.03 * noise(rng, size, 20)
    fibres = np.interp(spokes, np.linspace(-np.pi, np.pi, 150), rng.normal(0, 1, 150))
    rings = np.interp(away, np.linspace(0, 1, 9), [*rng.normal(0, 0.2, 8), -rng.random()])
    pattern = np.exp(rng.uniform(0, 0.25) * fibres + rings).astype("f")
    return shade(rng, _IRIS, 0.25) * pattern * mottle(rng, size, 0.45)


def _with_lids(
    values: np.ndarray, rng: Rng, x: np.ndarray, y: np.ndarray, centre: np.ndarray, pixels: float
) -> np.ndarray:
    """Close lids with lashes over an eye. `x` and `y` are in radii of the iris, `pixels` long."""
    size, gaze, reach = values.shape[1::-1], rng.normal(0, 0.3), rng.uniform(1.9, 2.7)
    skin = shade(rng, _SKIN, 0.15) * mottle(rng, size, 0.25)
    texture = sample(rng, size, 0.3).mean(axis=2, keepdims=True)
    skin = skin * (1 + rng.uniform(0, 0.6) * (texture - texture.mean()))
    lashes = []
    for side in (1, -1):
        height = rng.uniform(0.55, 1.35)
        depth = side * y - height * (1 - ((x - gaze) / reach) ** 2)
        values = values * (1 - rng.uniform(0.1, 0.8) * ramp(depth + 0.05, 0.5))
        wrinkles = depth + 0.04 * noise(rng, size, 6)
        folds = np.interp(
            wrinkles, np.linspace(0, 3, 30), rng.normal(0, rng.uniform(0.03, 0.2), 30)
        )
        margin = rng.uniform(0, 0.6 - 0.3 * side) * ramp(0.2 - depth, 0.2)
        lid = skin * np.exp(folds).astype("f") * (1 - margin)
        values = lay(values, lid, ramp(depth, 0.05))
        for along in rng.uniform(-1, 1, rng.integers(10, 90 - 40 * side)):
            root = centre + pixels * np.array(
                [gaze + along * reach, side * (height * (1 - along**2) + 0.12)]
            )
            headings = side * (np.pi / 2 - along * np.linspace(0.5, 1.5, 4) + rng.normal(0, 0.35))
            length = pixels * rng.uniform(0.1, 0.55 - 0.2 * side)
            lashes.append((curve(root, headings, length), pixels * rng.uniform(0.005, 0.03)))
    brow = ramp(-y - rng.uniform(2, 3.2) + 0.08 * x**2, 0.6) * ramp(noise(rng, size, 40, 110), 2)
    cover = np.maximum(strokes(size, lashes, rng.uniform(0, 1.2)), brow)
    return lay(values, 0.05, cover * rng.uniform(0.5, 1))


def oct_scan(rng: Rng) -> Picture:
    """Draw a cross-section of the retina: speckled layers, with a pit, swellings or cysts."""
    size = any_size(rng, 2.6)
    x, y = grid(size, rng.uniform(0.3, 0.65, 2), rng.normal(0, 0.12))
    y = y + rng.normal(0.05, 0.15) * x**2 + rng.uniform(0, 0.03) * noise(rng, size, 8, 1)
    pit = rng.uniform(-0.8, 0.8) * np.exp(-((x / rng.uniform(0.08, 0.4)) ** 2))
    thickness = between(rng, 0.1, 0.5) * size[1] / size[0]
    depth = y / thickness / np.where(y < 0, 1 - pit, 1)
    places = [
        -1.03,
        -1,
        -0.88,
        -0.75,
        -0.65,
        -0.52,
        -0.44,
        -0.3,
        -0.16,
        -0.1,
        -0.05,
        0,
        0.1,
        0.7,
        1.6,
    ]
    shades = np.array([0, 0.9, 0.45, 0.55, 0.3, 0.5, 0.2, 0.15, 0.3, 0.85, 0.45, 1, 0.45, 0.25, 0])
    layers = np.interp(depth, places, shades * np.exp(rng.normal(0, 0.2, 15))).astype("f")
    holes = (depth > 0.15) | ((depth < -0.2) & (np.abs(x) < rng.uniform(-0.4, 0.4)))
    layers *= 1 - 0.7 * holes * ramp(noise(rng, size, between(rng, 12, 50)) - 0.5, 1)
    layers *= 1 - 0.6 * ramp(noise(rng, size, 70, 1) - 1.6, 1) * (depth > -0.8)
    floor = rng.uniform(0, 0.25) * (1 + rng.random() * ramp(y, 0.1) * ramp(rng.random() - y, 0.2))
    speckle = 1 + rng.uniform(0.05, 0.4) * noise(rng, size, between(rng, 120, 300))
    values = ((layers * rng.uniform(0.5, 1) + floor) * speckle).clip(0, 1).repeat(3, axis=2)
    look = rng.random()
    if look < 0.12:  # false colours
        palette = [(0, 0, 0), (0, 0, 0.5), (0, 0.8, 0.2), (1, 1, 0), (1, 0, 0), (1, 1, 1)]
        values = np.dstack(
            [
                np.interp(values[..., 0], np.linspace(0, 1, 6), part)
                for part in zip(*palette, strict=True)
            ]
        )
    elif look < 0.18:
        values = 1 - values
    elif look < 0.45:  # the corners that straightening leaves
        values = lay(
            values,
            rng.choice([0, 1, 1]).item(),
            np.abs(grid(size, turn=rng.normal(0, 0.15))[1]) > 0.9 * size[1] / size[0],
        )
    return Picture.of(values)


def photograph(rng: Rng) -> Picture:
    size = any_size(rng)
    values = sample(rng, size)
    if rng.random() < 0.35:
        values = lay(values, sample(rng, size), ramp(noise(rng, size, 4), between(rng, 0.05, 2)))
    return _finished(values, rng)


def pattern(rng: Rng) -> Picture:
    """Draw patches, shapes and lines in any colours."""
    size, saturation = any_size(rng), rng.choice([0, 0.3, 0.8]).item()

    def colour() -> np.ndarray:
        return (rng.uniform(0.05, 0.9) * (1 + saturation * rng.uniform(-1, 1, 3))).astype("f")

    values = colour() * mottle(rng, size, rng.uniform(0, 0.6))
    for _ in range(rng.integers(1, 5)):
        cover = ramp(noise(rng, size, *rng.integers(3, 14, 2)) - 0.4, between(rng, 0.03, 0.8))
        values = lay(values, colour() * mottle(rng, size, rng.uniform(0, 0.8)), cover)
    image = as_image(values)
    draw = ImageDraw.Draw(image)
    for _ in range(rng.choice([0, 4, 30])):
        corner, extent = rng.uniform(-0.1, 1, 2) * size, rng.uniform(2, between(rng, 8, 150), 2)
        shape = (draw.ellipse, draw.rectangle, draw.line)[rng.integers(3)]
        shape((*corner, *(corner + extent)), tuple((255 * colour().clip(0, 1)).astype(int)))
    if rng.random() < 0.12:
        return Picture.of(
            colour() + noise(rng, size, between(rng, 60, 256)) * rng.uniform(0.1, 0.4)
        )
    return _finished(as_values(image), rng)


def smooth_thing(rng: Rng) -> Picture:
    """Draw washes of colour or a lit ball, which have as little detail as a blurred retina."""
    size, saturation = any_size(rng), rng.choice([0, 0.4, 0.9]).item()

    def colour() -> np.ndarray:
        return (rng.uniform(0.1, 0.9) * (1 + saturation * rng.uniform(-1, 1, 3))).astype("f")

    def wash() -> np.ndarray:
        return lay(
            colour(), colour(), ramp(noise(rng, size, *rng.integers(2, 5, 2)), between(rng, 1, 5))
        )

    values = wash() if rng.random() < 0.6 else sample(rng, size, 0.04)
    if rng.random() < 0.6:
        centre, radius = rng.normal(0.5, 0.08, 2), rng.uniform(0.2, 0.9)
        ball = wash() * mottle(rng, size, 0.2)
        ball = (
            reflections(ball, rng, centre * size, radius * size[0] / 2)
            if rng.random() < 0.5
            else ball
        )
        values = lay(
            values, ball, ramp(radius - np.hypot(*grid(size, centre)), between(rng, 0.01, 0.2))
        )
    return Picture.of(values)


def small_outer_eye(rng: Rng) -> Picture:
    """Draw the middle of an outer eye in few pixels, as collections from the web hold it."""
    colours, side = outer_eye(rng).colours, int(between(rng, 40, 200))
    reach = min(colours.size) * rng.uniform(0.25, 0.5)
    middle = np.array(colours.size) / 2
    small = colours.resize((side, side), box=(*(middle - reach), *(middle + reach)))
    return Picture.of(as_values(small))


def _finished(values: np.ndarray, rng: Rng) -> Picture:
    """Give some pictures a retina's round outline or its dimness, which must not be enough."""
    size = values.shape[1::-1]
    values = values.clip(0) ** between(rng, 0.75, 1.5) * rng.choice([0.5, 1, 1, 1, 1.2]).item()
    if rng.random() < 0.2:
        inside = ramp(rng.uniform(0.9, 1.1) * size[1] / size[0] - np.hypot(*grid(size)), 0.01)
        values = lay(rng.choice([0, 0, 1]).item(), values, inside)
    colours = as_image(values)
    if rng.random() < 0.3:
        colours = colours.filter(ImageFilter.GaussianBlur(between(rng, 0.5, 3)))
    return Picture(colours, Image.new("RGB", size))
