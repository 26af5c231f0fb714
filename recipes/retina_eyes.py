"""Retinas as other cameras show them: close, wide, tinted, dim, and behind lids or a lens."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter, ImageOps
from retina_paint import (
    BILINEAR,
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
from scipy import ndimage

from retinal_vessels.arrays import bounding_box
from retinal_vessels.photograph.fov import find_fov

_LASER = [(0.45, 0.4, 0.03), (0.3, 0.4, 0.02), (0.6, 0.35, 0.02), (0.25, 0.3, 0.05)]
_LAMP = [(0.7, 0.35, 0.15), (0.6, 0.4, 0.3), (0.5, 0.2, 0.08), (0.8, 0.45, 0.25)]
_ODD = [(0.7, 0.5, 0.7), (0.3, 0.28, 0.25), (0.6, 0.5, 0.45), (0.2, 0.3, 0.3), (0.5, 0.5, 0.75)]


class Eye(NamedTuple):
    """A real photograph, cut to its FOV. Lengths are in pixels, and `disc` is (x, y)."""

    colours: Image.Image
    fov: Image.Image
    disc: np.ndarray
    diameter: float


def read_eye(file: Path, magnification: float) -> Eye:
    """Read a photograph whose camera magnifies so much more than one with a 45° field."""
    with Image.open(file) as image:
        image.thumbnail((900, 900))
        pixels = np.asarray(image.convert("RGB"))
    fov = find_fov(pixels)
    pixels, fov = pixels[bounding_box(fov)], fov[bounding_box(fov)]
    green, inside = pixels[::8, ::8, 1].astype(float), ndimage.minimum_filter(fov[::8, ::8], 9)
    spots = ndimage.gaussian_filter(green, 2) - ndimage.gaussian_filter(green, 10) / 2
    disc = 8.0 * np.array(np.unravel_index((spots * inside).argmax(), green.shape)[::-1])
    mask = Image.fromarray(fov * np.uint8(255))
    return Eye(Image.fromarray(pixels), mask, disc, max(fov.shape) * magnification)


def whole_field(eye: Eye, rng: Rng) -> Picture:
    """Show the field with a surround, cut by the frame, or as the ragged patch of a mosaic."""
    size, extent = any_size(rng), np.array(eye.colours.size)
    cut = rng.random() < 0.3
    width = max(extent[0], extent[1] * size[0] / size[1]) * rng.uniform(0.8, 1.15)
    width = extent[0] * rng.uniform(0.55, 0.95) if cut else width
    values, field = _view(eye, size, extent * rng.normal(0.5, 0.06 if cut else 0.01, 2), width)
    if rng.random() < 0.12:
        values = drawn_retina(rng, size, eye.diameter * size[0] / width)
    if rng.random() < 0.15:
        x, y = grid(size)
        outline = np.hypot(x, y * size[0] / size[1]) + noise(rng, size, 7) * rng.choice([0, 0.1])
        field = field * ramp(rng.uniform(0.75, 1.1) - outline, 0.01)
    values, hidden = recoloured(values, field, rng), 0
    if rng.random() < 0.3:
        values, hidden = (_shadowed if rng.random() < 0.75 else behind_lashes)(values, rng)
    return _framed(values, field, hidden, eye.diameter * size[0] / width, rng)


def close_up(eye: Eye, rng: Rng) -> Picture:
    size, width = any_size(rng, 1.4), eye.diameter / between(rng, 1.5, 7)
    centre = eye.disc + rng.normal(0, 0.1 * width, 2)
    if rng.random() < 0.25:
        centre = np.array(eye.colours.size) * rng.uniform(0.3, 0.7, 2)
    values, field = _view(eye, size, centre, width)
    if rng.random() < 0.25:
        field = field * ramp(rng.uniform(0.8, 1.1) - np.hypot(*grid(size)), 0.01)
    return _framed(recoloured(values, field, rng), field, 0, eye.diameter * size[0] / width, rng)


def wide_field(eye: Eye, rng: Rng) -> Picture:
    """Continue a photograph outwards with drawn vessels, and close lids over some."""
    size, zoom = any_size(rng, 2), between(rng, 1.4, 6)
    middle = np.array(eye.colours.size) / 2 + rng.normal(0, 0.05 * zoom * eye.diameter, 2)
    centre, field = _view(eye, size, middle, zoom * eye.diameter)
    disc = (eye.disc - middle) * size[0] / (zoom * eye.diameter) + np.array(size) / 2
    diameter = size[0] / zoom
    light = _blurred(centre, diameter / 8) / (_blurred(field, diameter / 8) + 1e-3)
    detail = ((centre + 0.02) / (light + 0.02)).clip(0.2, 3) ** rng.uniform(0.7, 1.6)
    blend = ramp(_blurred(field, diameter / 14) - 0.8, 0.35) * field
    periphery = _vessels(rng, size, disc, diameter) * mottle(rng, size, rng.uniform(0, 0.08))
    colour = shade(rng, _LASER if rng.random() < 0.7 else _LAMP, 0.2)
    tints = np.dstack([mottle(rng, size, between(rng, 0.04, 0.45)) for _ in range(3)])
    values = lay(periphery, detail, blend) * colour * tints ** rng.choice([0.4, 1]).item()
    if rng.random() < 0.25:  # scars, and the spots of laser treatment
        spots = ramp(noise(rng, size, between(rng, 12, 90)) + noise(rng, size, 4) / 2 - 1.6, 0.8)
        values = values * lay(1, between(rng, 0.3, 2.2), spots)
    x, y = grid(size)
    radius, field = np.hypot(x, y * size[0] / size[1] * rng.uniform(0.8, 1.1)), np.ones_like(field)
    values = values * np.exp(-rng.uniform(0, 1.1) * radius ** rng.uniform(2, 4))
    if rng.random() < 0.35:
        values = recoloured(values, field, rng)
    kind, hidden = rng.random(), 0
    if kind < 0.45:
        values, hidden = _behind_lids(values, rng)
    elif kind < 0.65:
        field = ramp(rng.uniform(0.85, 1.2) - radius, 0.01)
    return _framed(values, field, hidden, diameter, rng)


def through_lens(eye: Eye, rng: Rng) -> Picture:
    """Show the retina in a hand-held lens, as a phone sees it."""
    size, radius = any_size(rng), rng.uniform(0.4, 1.05)
    centre, width = (
        rng.normal(0.5, 0.04, 2),
        min(eye.colours.size) / radius * rng.uniform(0.8, 0.95),
    )
    middle = np.array(eye.colours.size) / 2 - (centre - 0.5) * size * width / size[0]
    values, field = _view(eye, size, middle, width)
    away = np.hypot(*grid(size, centre)) / radius
    field = ramp(1 - away, between(rng, 0.02, 0.12))
    values = recoloured(values, field, rng)
    values = lay(values, shade(rng, _ODD, 0.3) * mottle(rng, size, 0.3), rng.uniform(0, 0.7))
    values = reflections(values, rng, centre * size, radius * size[0] / 2)
    rings = np.interp(away, np.linspace(1, 1.6, 24), rng.random(24) ** 3 + 0.1).astype("f")
    holder = rings * shade(rng, [(0.4, 0.45, 0.55), (0.15, 0.15, 0.15)], 0.4) * mottle(rng, size, 1)
    room = _blurred(sample(rng, size), rng.uniform(0, 4)) * between(rng, 0.1, 1)
    values = lay(lay(holder, room, ramp(away - rng.uniform(1.1, 1.6), 0.03)), values, field)
    return Picture.of(values, field, 0, eye.diameter * size[0] / width)


def _view(eye: Eye, size: Size, centre: np.ndarray, width: float) -> list[np.ndarray]:
    """Return the colours and the FOV in a window that is `width` pixels of the photograph wide."""
    factor = max(1, int(width / size[0] + 0.4))
    reach = np.array(size) * width / size[0] / 2
    box = tuple(np.concatenate([centre - reach, centre + reach]) / factor)
    parts = (part.reduce(factor) for part in (eye.colours, eye.fov))
    return [
        as_values(part.transform(size, Image.Transform.EXTENT, box, BILINEAR)) for part in parts
    ]


def _blurred(values: np.ndarray, radius: float) -> np.ndarray:
    return as_values(as_image(values.squeeze()).filter(ImageFilter.GaussianBlur(float(radius))))


def _vessels(rng: Rng, size: Size, disc: np.ndarray, diameter: float) -> np.ndarray:
    """Return the factor by which a tree of drawn vessels darkens each colour."""
    lines, count, branching = [], rng.integers(7, 15), rng.choice([0, 2, 4, 4])
    width, bend = diameter * between(rng, 0.009, 0.022), rng.uniform(0.05, 0.2)
    for heading in np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.normal(0, 0.25, count):
        headings = heading + ndimage.uniform_filter1d(rng.normal(0, bend, 40).cumsum(), 2)
        trunk = curve(disc, headings, size[0] * rng.uniform(0.4, 0.8))
        lines.append((trunk, width * rng.uniform(0.6, 1)))
        for at in rng.integers(3, 35, branching):
            turns = headings[at] + rng.choice([-0.6, 0.6]) + rng.normal(0, bend, 15).cumsum()
            lines.append((curve(trunk[at], turns, size[0] * rng.uniform(0.1, 0.3)), width / 2))
    return 1 - strokes(size, lines, 0.3) * np.float32([0.4, 1, 0.6]) * rng.uniform(0.2, 0.55)


def drawn_retina(rng: Rng, size: Size, diameter: float) -> np.ndarray:
    """Draw a model retina, so that the network cannot take all that is drawn for no retina."""
    disc = rng.uniform(0.25, 0.75, 2)
    light = 1 - rng.uniform(0, 0.4) * np.hypot(*grid(size)) ** 2
    light = light + rng.choice([0, 0.7]).item() * ramp(0.13 - np.hypot(*grid(size, disc)), 0.06)
    values = shade(rng, _LAMP) * light * mottle(rng, size, rng.choice([0, 0.1]).item())
    return values * _vessels(rng, size, disc * size, diameter)


def recoloured(values: np.ndarray, field: np.ndarray, rng: Rng) -> np.ndarray:
    """Change the colour, contrast, light and focus."""
    size, look = values.shape[1::-1], rng.random()
    mean = (values * field).sum(axis=(0, 1)) / (field.sum() + 1) + 0.01
    values = lay(mean, values, field)
    if rng.random() < 0.12:  # local contrast, as in data sets that were prepared for learning
        light = _blurred(values, between(rng, 4, 20))
        values = (lay(light, mean, rng.random()) + (values - light) * rng.uniform(1.5, 4)).clip(0)
    relative = (values + 0.01) / mean
    if look < 0.13:  # red-free or infrared
        values = relative[..., 1:2] ** rng.uniform(0.7, 1.8) * np.float32([1, 1, 1]) * 0.42
    elif look < 0.24:  # an angiogram
        green = values[..., 1:2] + 0.02
        vessels = ((_blurred(green, 6) + 0.02) / green).clip(0.7, 2) ** rng.uniform(2, 7)
        tint = shade(rng, [(1, 1, 1)], rng.choice([0, 0, 0.4])) * between(rng, 0.12, 0.45)
        values = vessels * relative[..., 1:2] ** rng.uniform(0, 1.5) * tint
    elif look < 0.45:
        values = relative[..., [0, 1, rng.integers(1, 3)]] * shade(rng, _LASER + _ODD + _LAMP, 0.2)
    else:
        values = values * shade(rng, [(1, 1, 1)], 0.2)
    exposure = rng.choice([0.2, 0.5, 0.8, 1, 1, 1, 1, 1.2, 1.6]).item()
    values = (values * exposure) ** between(rng, 0.75, 1.4)
    if rng.random() < 0.4:
        values = values * np.exp(rng.uniform(0, 0.35) * noise(rng, size, 4))
    if rng.random() < 0.15:
        values = values * np.exp(-rng.uniform(0, 1.6) * np.hypot(*grid(size)) ** 2)
    if rng.random() < 0.15:
        values = lay(values, values.mean(axis=(0, 1)) * 0.7 + 0.2, rng.uniform(0, 0.6))
    return _blurred(values, between(rng, 0.7, 6)) if rng.random() < 0.15 else values


def _shadowed(values: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Cover a part of the rim with the iris's shadow, or with its bright reflection."""
    size = values.shape[1::-1]
    x, y = grid(size, turn=rng.uniform(0, 7))
    reach = min(1, size[1] / size[0] * 1.1)
    depth = x - reach * rng.uniform(0.45, 0.85) + rng.uniform(-1.2, 0.5) * y * y
    cover = ramp(depth + 0.03 * noise(rng, size, 5), between(rng, 0.08, 0.45))
    dark = rng.random() < 0.55
    colours = [(0.04, 0.02, 0.03)] if dark else [(1, 0.85, 0.7), (1, 0.6, 0.4), (0.85, 0.9, 1)]
    paint = shade(rng, colours, 0.5 if dark else 0.1) * np.exp(0.12 * noise(rng, size, 5))
    return lay(values, paint, cover * rng.uniform(0.9, 1)), ramp(cover - 0.5, 0.3)


def behind_lashes(values: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Hang lashes into the picture from its top or bottom. They hide the gaps between them too."""
    size, lines, side = values.shape[1::-1], [], rng.choice([1, -1])
    middle, spread, length = rng.uniform(0.2, 0.8), rng.uniform(0.1, 0.4), rng.uniform(0.2, 0.5)
    for place in rng.normal(middle, spread, rng.integers(6, 45)):
        heading = side * (np.pi / 2 + (place - 0.5) * rng.uniform(0, 1.6) + rng.normal(0, 0.15))
        start = np.array([place, (1 - side) / 2]) * size
        headings = heading + np.linspace(0, rng.normal(0, 0.3), 6)
        points, width = curve(start, headings, size[1] * length * rng.uniform(0.5, 1)), rng.random()
        lines += [(points[:stop], (1 + 3 * width) * (8 - stop) / 3) for stop in (3, 5, 7)]
    cover = strokes(size, lines, rng.uniform(0.5, 2))
    paint = 0.01 if rng.random() < 0.8 else values.mean(axis=(0, 1)) * 2
    hidden = ramp(_blurred(cover, 4) + cover - 0.2, 0.1)
    return lay(values, paint, cover * rng.uniform(0.65, 1)), hidden


def _behind_lids(values: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Surround a wide field with lids and the instrument's edge, which the same lasers light."""
    size, hidden = values.shape[1::-1], 0
    colour = values.mean(axis=(0, 1)) / (values.mean(axis=(0, 1)).max() + 1e-3)
    colour = colour if np.ptp(colour) < 0.05 else colour * shade(rng, [(0.85, 1.1, 1)], 0.2)
    if rng.random() < 0.6:
        values, hidden = behind_lashes(values, rng)
    x, y = grid(size, rng.normal(0.5, 0.04, 2), rng.normal(0, 0.1))
    y, power = y * size[0] / size[1], rng.uniform(1.3, 3)
    heights = np.where(y > 0, *rng.uniform(0.55, 1.2, 2).astype("f"))
    away = (np.abs(x / rng.uniform(0.85, 1.2)) ** power + np.abs(y / heights) ** power) ** (
        1 / power
    )
    away = away + rng.uniform(0, 0.05) * noise(rng, size, 6)
    folds = np.interp(away + 0.06 * noise(rng, size, 4), np.linspace(1, 2, 14), rng.random(14))
    lids = colour * folds.astype("f") * mottle(rng, size, 0.7) * between(rng, 0.15, 1.5)
    lids = lids * ramp(noise(rng, size, 4) + rng.uniform(-0.3, 1.5), between(rng, 0.05, 1))
    values = values * (1 - rng.random() * ramp(away - 0.96, between(rng, 0.04, 0.3)))
    cover = ramp(away - 1, between(rng, 0.02, 0.1))
    return lay(values, lids, cover), np.maximum(hidden, cover)


def _framed(
    values: np.ndarray, field: np.ndarray, hidden: np.ndarray | float, diameter: float, rng: Rng
) -> Picture:
    """Put a surround outside the field: mostly black, and sometimes grey, white or glowing."""
    size = values.shape[1::-1]
    surround = rng.choice([0, 0, 0, 0.02, rng.uniform(0, 0.1), rng.random(), 1]).item()
    if rng.random() < 0.12:
        glow = _blurred(values * field, between(rng, 4, 20)) * rng.uniform(0, 0.5)
        surround = shade(rng, [(0.05, 0.05, 0.07)], 0.5) * mottle(rng, size, 0.5) + glow
    picture = Picture.of(lay(surround, values, field), field, hidden, diameter)
    if rng.random() < 0.06:
        equalised = ImageOps.equalize(picture.colours)
        colours = Image.blend(picture.colours, equalised, rng.uniform(0.4, 1))
        return Picture(colours, picture.labels, diameter)
    return picture
