"""Patches of real retinas with simulated writing, and with things that only look like it."""

import string
from functools import cache
from io import BytesIO
from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from retina_eyes import behind_lashes, drawn_retina, recoloured
from retina_paint import (
    BILINEAR,
    Rng,
    Size,
    as_image,
    between,
    lay,
    noise,
    ramp,
    reflections,
    shade,
)
from scipy import ndimage

from retinal_vessels.io.photographs import read_image
from retinal_vessels.photograph.fov import find_fov
from retinal_vessels.photograph.lettering import CELL, samples

SIDE = 128
# Files, and the number of views of each. FIVES is left out because it has writing of its own.
SOURCES = (
    ("CHASE_DB1/*.jpg", 10),
    ("HRF/images/*", 12),
    ("IDRiD/centres/images/*", 2),
    ("PALM/images/*", 3),
    ("GRAPE/*", 4),
)
# Pillow's own face is left out, because the tests and the benchmark write with it.
_FACES = (
    "DejaVuS*-*",
    "DejaVuSans",
    "DejaVuSansMono",
    "DejaVuSerif",
    "STIXGeneral*",
    "cmss10",
    "cmtt10",
)
_ALPHABETS = (
    string.ascii_uppercase,
    string.ascii_lowercase * 3 + string.ascii_uppercase + ",.",
    string.digits * 2 + "-/:.",
    string.ascii_letters + string.digits * 2 + "_-",
)
_SCRIPTS = ((0x391, 0x3A1), (0x410, 0x44F), (0x5D0, 0x5EA), (0x627, 0x63A))  # Greek to Arabic
_INKS = ("white", "white", "black", "black", "red", "lime", "yellow", "cyan", "blue", "magenta")
_LINES, _DRAWN_SIZE = 6000, 40
_LEGIBLE = 22  # grey levels between ink and retina, in the channel in which they differ most


class View:
    """A photograph as the network sees it, with the places that are most like writing."""

    def __init__(self, pixels: np.ndarray, fov: np.ndarray) -> None:
        self.pixels, self.shape = pixels, np.array(fov.shape)
        steps = np.abs(np.diff(pixels[::2, ::2, 1].astype(np.float32), axis=1, prepend=0))
        inside = ndimage.minimum_filter(fov[::2, ::2], 5)
        weights = (ndimage.uniform_filter(steps * inside, 7) ** 4).ravel().astype(float) + 1e-9
        busiest = np.random.default_rng(0).choice(weights.size, 200, p=weights / weights.sum())
        self.busy = 2 * np.column_stack(np.unravel_index(busiest, steps.shape))


def read_views(data: Path) -> list[View]:
    rng, views = np.random.default_rng(0), []
    for files, count in SOURCES:
        for file in sorted(data.glob(files)):
            pixels = read_image(file)
            fov = find_fov(pixels)
            views.append(View(np.array(samples(pixels)), _sampled_fov(fov)))
            views += [_varied(pixels, fov, rng) for _ in range(count - 1)]
    return views


def example(view: View, place: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return a patch (SIDE, SIDE, 3) round a place, and the share of writing in each cell."""
    corner = (place - rng.integers(24, SIDE - 24, 2)).clip(0, view.shape - SIDE)
    box, turn = tuple(slice(start, start + SIDE) for start in corner), rng.integers(4)
    picture = Image.fromarray(np.rot90(view.pixels[box], turn))
    written = Image.new("L", picture.size)
    if grey := rng.random() < 0.15:
        picture = picture.getchannel("G").convert("RGB")
    if rng.random() < 0.5:
        _write(picture, written, rng)
    if grey:
        picture = picture.convert("L").convert("RGB")
    if rng.random() < 0.5:
        quality, subsampling = int(rng.integers(45, 98)), int(rng.choice([0, 2]))
        picture.save(stream := BytesIO(), "JPEG", quality=quality, subsampling=subsampling)
        picture = Image.open(stream)
    return np.asarray(picture), np.asarray(written.reduce(CELL), np.float32) / 255


def any_place(view: View, rng: Rng) -> np.ndarray:
    return rng.choice(view.busy) if rng.random() < 0.6 else rng.integers(view.shape)


def _varied(pixels: np.ndarray, fov: np.ndarray, rng: Rng) -> View:
    """Show a photograph as another camera or another disease might."""
    pixels, fov = _reframed(pixels, fov, rng)
    values, fov = samples(pixels) / np.float32(255), _sampled_fov(fov)
    size = fov.shape[::-1]
    if rng.random() < 0.08:
        values = drawn_retina(rng, size, size[0] * between(rng, 0.25, 1.3))
    if rng.random() < 0.25:
        values = _spotted(values, rng)
    values = recoloured(values, fov[..., None], rng)
    if rng.random() < 0.1:
        values = behind_lashes(values, rng)[0]
    if rng.random() < 0.15:
        values = reflections(values, rng, rng.uniform(0.3, 0.7, 2) * size, size[0] / 4)
    if rng.random() < 0.3:
        values = values + _grain(size, rng) * between(rng, 0.004, 0.05)
    picture = as_image(lay(_surround(size, rng), values, fov[..., None]))
    if rng.random() < 0.3:
        sharpen = ImageFilter.UnsharpMask(rng.uniform(1, 3), int(rng.integers(50, 250)), 0)
        picture = picture.filter(sharpen)
    return View(np.array(picture), fov)


def _sampled_fov(fov: np.ndarray) -> np.ndarray:
    return samples(fov * np.uint8(1))[..., 0] > 0


def _grain(size: Size, rng: Rng) -> np.ndarray:
    return rng.standard_normal((*size[::-1], rng.choice([1, 3])), np.float32)


def _surround(size: Size, rng: Rng) -> np.ndarray:
    """Return what lies round the FOV: a plain shade, or the grain and streaks of a scan."""
    if rng.random() < 0.5:
        return np.full(3, rng.choice([0, 0, 0, 1, rng.random()]), np.float32)
    streaks = noise(rng, size, between(rng, 2, size[0]), between(rng, size[1] / 6, size[1]))
    texture = _grain(size, rng) * rng.random() + streaks * rng.random()
    return shade(rng, [(0.05, 0.05, 0.05)], 0.6) + texture * between(rng, 0.01, 0.08)


def _reframed(pixels: np.ndarray, fov: np.ndarray, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return a close-up, or the photograph at a lower resolution."""
    if rng.random() < 0.25:
        extent = (np.array(fov.shape) * rng.uniform(0.5, 0.8)).astype(int)
        top, left = rng.integers(fov.shape - extent)
        box = np.s_[top : top + extent[0], left : left + extent[1]]
        return pixels[box], fov[box]
    factor = between(rng, 250, 1200) / len(fov)
    size = round(fov.shape[1] * factor), round(fov.shape[0] * factor)
    small = Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    return np.asarray(small), np.asarray(Image.fromarray(fov).resize(size))


def _spotted(values: np.ndarray, rng: Rng) -> np.ndarray:
    """Add clusters of exudates, laser scars, pigment or blood."""
    size = values.shape[1::-1]
    for _ in range(rng.integers(1, 3)):
        level = noise(rng, size, between(rng, 30, 200)) + 0.7 * noise(rng, size, 6)
        cover = ramp(level - rng.uniform(1.6, 2.6), between(rng, 0.3, 1.2)) * rng.uniform(0.5, 1)
        paints = [(1, 0.9, 0.45), (1, 0.95, 0.8), (0.12, 0.07, 0.04), (0.4, 0.05, 0.03)]
        values = lay(values, shade(rng, paints), cover)
    return values


def _write(picture: Image.Image, written: Image.Image, rng: Rng) -> None:
    """Burn in a few lines of any size, slant and ink, and mark their place in `written`."""
    letters, place = _placed(_paragraph(rng), rng)
    cover = np.asarray(letters) > 90
    if cover.sum() < 20:
        return
    ink = _legible_ink(np.asarray(picture)[cover].astype(np.float32), rng)
    if ink is None:
        return
    edge, style = "black" if sum(ink) > 300 else "white", rng.random()
    if style < 0.06:
        picture.paste(edge, mask=place)
    elif style < 0.14:
        picture.paste(edge, mask=letters.filter(ImageFilter.MaxFilter(3)))
    elif style < 0.2:
        picture.paste(edge, (1, 1), letters)
    picture.paste(ink, mask=letters)
    written.paste(place)


def _legible_ink(retina: np.ndarray, rng: Rng) -> tuple[int, ...] | None:
    """Return a pure colour, a grey, any colour, or one that lets the retina show through."""
    for _ in range(5):
        pure = np.array(Image.new("RGB", (1, 1), str(rng.choice(_INKS))).getpixel((0, 0)))
        faint = lay(retina.mean(axis=0), pure, rng.uniform(0.25, 0.7))
        choices = (
            pure,
            pure,
            pure,
            np.full(3, rng.integers(256)),
            rng.integers(256, size=3),
            faint,
        )
        ink = choices[rng.integers(len(choices))]
        grey = np.ptp(retina, axis=1).max() == 0
        difference = (retina - ink) @ [[0.3], [0.59], [0.11]] if grey else retina - ink
        if np.median(np.abs(difference).max(axis=1)) > _LEGIBLE:
            return tuple(int(value) for value in ink)
    return None


def _paragraph(rng: Rng) -> tuple[Image.Image, Image.Image]:
    """Return the cover of some lines of letters, and of a box round each line."""
    lines = [_line(int(rng.integers(_LINES))) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    spacing = int(_DRAWN_SIZE * rng.uniform(1.1, 1.7))
    size = max(line.width for line in lines), spacing * (len(lines) - 1) + lines[-1].height
    letters, boxes = Image.new("L", size), Image.new("L", size)
    for index, line in enumerate(lines):
        letters.paste(255, (0, index * spacing), line)
        boxes.paste(255, (0, index * spacing, line.width, index * spacing + line.height))
    return letters, boxes


def _placed(paragraph: tuple[Image.Image, Image.Image], rng: Rng) -> list[Image.Image]:
    """Scale and turn a paragraph into the patch. In a large photograph its pixels are picked."""
    picked = rng.random() < 0.5
    height = between(rng, 2.5 if picked else 6, 24) if rng.random() < 0.75 else between(rng, 20, 75)
    step = _DRAWN_SIZE / height
    angle = rng.choice([0, np.pi / 2, -np.pi / 2, rng.uniform(0, 7)], p=[0.55, 0.07, 0.07, 0.31])
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    matrix = turn * step * [[rng.uniform(0.85, 1.25)], [1]]
    anchor = rng.uniform(0.1, 0.9, 2) * paragraph[0].size
    offset = anchor - matrix @ rng.uniform(12, SIDE - 12, 2)
    blur = max(1, round(step / (rng.uniform(1.5, 5) if picked else 1)))
    placed = []
    for part, factor in zip(paragraph, (blur, 1), strict=True):
        affine = (np.column_stack([matrix, offset]) / factor).ravel().tolist()
        shrunk = part.reduce(factor)
        placed.append(shrunk.transform((SIDE, SIDE), Image.Transform.AFFINE, affine, BILINEAR))
    letters, place = placed
    if rng.random() < 0.25:  # a camera's own letters are seldom smoothed
        letters = letters.point(lambda cover: 255 * (cover > 90))
    # Even the smallest line is to fill its cells.
    return [
        letters,
        Image.fromarray(ndimage.maximum_filter(np.asarray(place), 7 if height < 9 else 3)),
    ]


@cache
def _line(seed: int) -> Image.Image:
    """Return the cover of a line of random words, cut to its ink."""
    rng = np.random.default_rng([1, seed])
    length, kind = int(between(rng, 4, 24)), rng.random()
    line = Image.new("L", (_DRAWN_SIZE * (length + 2), 2 * _DRAWN_SIZE))
    draw = ImageDraw.Draw(line)
    if kind < 0.12:
        for place in range(length // 2):
            _draw_character(draw, place * _DRAWN_SIZE, rng)
        return line.crop(line.getbbox())
    letters, face = list(rng.choice(_ALPHABETS)), _faces()[rng.integers(len(_faces()))]
    if kind < 0.22:
        first, last = _SCRIPTS[rng.integers(len(_SCRIPTS))]
        letters, face = list(map(chr, range(first, last + 1))), _font_folder() / "DejaVuSans.ttf"
    words = "".join(
        " " if at > 2 and rng.random() < 0.12 else rng.choice(letters) for at in range(length)
    )
    font = ImageFont.truetype(face, _DRAWN_SIZE, layout_engine=ImageFont.Layout.BASIC)
    draw.text((8, 8), words, 255, font, stroke_width=int(rng.random() < 0.12))
    line = line.crop(line.getbbox())
    return line.resize((line.width, max(line.height, _DRAWN_SIZE // 2)))


def _draw_character(draw: ImageDraw.ImageDraw, left: int, rng: Rng) -> None:
    """Draw strokes in a square, as in Chinese, Japanese or Korean, for which we have no face."""
    width = int(rng.integers(2, 6))
    for _ in range(rng.integers(4, 14)):
        (x, y), (near, far) = rng.uniform(3, 37, 2), (rng.uniform(2, 18), rng.uniform(22, 38))
        strokes = ((near, y, far, y), (x, near, x, far), (x, near, rng.uniform(3, 37), far))
        x0, y0, x1, y1 = strokes[rng.choice(3, p=[0.45, 0.3, 0.25])]
        draw.line((left + x0, y0, left + x1, y1), 255, width)


@cache
def _faces() -> list[Path]:
    return [file for name in _FACES for file in sorted(_font_folder().glob(f"{name}.ttf"))]


def _font_folder() -> Path:
    return Path(matplotlib.get_data_path()) / "fonts" / "ttf"
