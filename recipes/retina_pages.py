"""Simulated captions, pages and screenshots, with the place of the retina and the text in each."""

import string
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont
from retina_paint import BILINEAR, Picture, Rng, as_image, between, sample

Colour = tuple[int, ...]

_FACES = ("", "", "DejaVu Sans Mono", "DejaVu Serif", "STIXGeneral")


def written_on(picture: Picture, rng: Rng) -> Picture:
    """Burn text into a picture, mostly near its corners."""
    for _ in range(rng.integers(1, 4)):
        place = rng.choice([0.01, 0.7], 2) + rng.random(2) * rng.choice([0.02, 0.25])
        place[1] += 0.2 * (place[1] > 0.5) * rng.random()
        _write(picture, place * picture.colours.size, _ink(rng), rng, rng.choice([1, 1, 2, 3]))
    return picture


def captioned(picture: Picture, rng: Rng) -> Picture:
    width, height = picture.colours.size
    sides = rng.random(4) < 0.2
    sides[rng.choice([0, 1, 1, 2, 3, 3, 3])] = True
    left, top, right, bottom = (sides * [between(rng, 0.025, 0.3) * height for _ in sides]).astype(
        int
    )
    size = width + left + right, height + top + bottom
    page = _blank(size, rng)
    for x, y in ((0, 0), (0, size[1] - bottom), (size[0] - right, 0)) * 2:
        _write(page, np.array([x, y]) + rng.uniform(0, (60, 3)), _ink(rng), rng)
    return _pasted(page, picture, (left, top))


def side_by_side(pictures: Sequence[Picture], rng: Rng) -> Picture:
    width, height = (side * 2 // 3 for side in pictures[0].colours.size)
    gap = rng.choice([0, 0, 3, 12])
    page = _blank((2 * width + gap, height), rng)
    for index, picture in enumerate(pictures):
        page = _pasted(page, picture.resized((width, height)), (index * (width + gap), 0))
    return page


def on_page(pictures: Sequence[Picture], rng: Rng) -> Picture:
    """Set pictures side by side on a page or a screen. Without any, it is a document."""
    size = np.array([320, 320 * rng.uniform(0.52, 1)], int)[:: rng.choice([1, 1, -1])]
    page = _blank(tuple(size), rng)
    for _ in range(rng.integers(9)):
        _add_panel(page.colours, rng)
    for _ in range(rng.integers(2, 14)):
        _write(page, rng.uniform(-0.05, 1, 2) * size, _ink(rng), rng)
    room, share = size // (len(pictures) or 1, 1), rng.uniform(0.35, 1)
    for index, picture in enumerate(pictures):
        shape = (np.array(picture.colours.size) * share * min(room / picture.colours.size)).astype(
            int
        )
        corner = (rng.random(2) * (room - shape) + (index * room[0], 0)).astype(int)
        if rng.random() < 0.4:  # a viewer's canvas, or a frame
            reach = rng.uniform(0, rng.choice([3, 40]), 2) / len(pictures) ** 3
            box = (*(corner - reach), *(corner + shape + reach))
            ImageDraw.Draw(page.colours).rectangle(
                box, (0, 0, 0) if rng.random() < 0.6 else _ink(rng)
            )
            ImageDraw.Draw(page.labels).rectangle(box, (0, 0, 0))
        page = _pasted(page, picture.resized(tuple(shape)), tuple(corner))
    return page


def _blank(size: tuple[int, int], rng: Rng) -> Picture:
    return Picture(Image.new("RGB", size, _paper(rng)), Image.new("RGB", size))


def _pasted(page: Picture, picture: Picture, corner: tuple[int, int]) -> Picture:
    page.colours.paste(picture.colours, corner)
    page.labels.paste(picture.labels, corner)
    return Picture(page.colours, page.labels, max(page.diameter, picture.diameter))


def _add_panel(page: Image.Image, rng: Rng) -> None:
    """Add a bar, a box, a row of buttons, a chart, a photograph or a layered scan."""
    draw, size = ImageDraw.Draw(page), np.array(page.size)
    corner, shape = rng.uniform(-0.1, 0.95, 2) * size, rng.uniform(0.03, 0.4, 2) * size
    colour, kind = _ink(rng) if rng.random() < 0.5 else _paper(rng), rng.integers(8)
    if kind < 3:
        axis = rng.integers(2)
        corner[axis], shape[axis] = 0, size[axis]
        corner[1 - axis] = rng.choice([0, size[1 - axis] - shape[1 - axis] / 2])
        draw.rectangle((*corner, *(corner + shape * np.where(corner == 0, 1, 2))), colour)
    elif kind == 3:
        draw.rectangle((*corner, *(corner + shape)), colour, _ink(rng))
    elif kind == 4:
        step = np.roll([rng.uniform(8, 25), 0], rng.integers(2))
        for index in range(rng.integers(2, 12)):
            start = corner + index * step
            draw.rectangle((*start, *(start + 0.7 * step.max())), _ink(rng))
    elif kind == 5:
        draw.line([tuple(point) for point in corner + rng.random((8, 2)) * shape], colour)
    elif kind == 6:
        page.paste(as_image(sample(rng, tuple(shape.astype(int)))), tuple(corner.astype(int)))
    else:
        layers = rng.random((12, 1)) ** 3 * rng.uniform(100, 255, (12, 30))
        scan = Image.fromarray(layers.astype(np.uint8)).resize(tuple(shape.astype(int)), BILINEAR)
        page.paste(scan, tuple(corner.astype(int)))


def _write(page: Picture, corner: np.ndarray, ink: Colour, rng: Rng, lines: int = 0) -> None:
    x, y = map(int, corner)
    height = int(rng.choice([4, 5, 6, 7, 8, 10, 14, 20]))
    for line in range(lines or rng.choice([1, 1, 2, 3, 6])):
        words, top = _words(int(rng.integers(120)), height), y + line * (height + 2)
        box = (x, top, x + words.width, top + height)
        before = np.asarray(page.colours.crop(box), np.int16)
        page.colours.paste(ink, (x, top), words)
        if np.abs(before - ink).max(axis=2).mean() > 25:  # it can be read
            field, hidden, text = page.labels.split()
            text.paste(255, box)
            page.labels.paste(Image.merge("RGB", (field, hidden, text)))


@cache
def _words(seed: int, height: int) -> Image.Image:
    rng = np.random.default_rng(seed)
    letters = list(string.ascii_letters + string.digits + " " * 10)
    text = "".join(rng.choice(letters, int(between(rng, 4, 40)))).strip()
    font = ImageFont.load_default(24)
    if face := _FACES[rng.integers(len(_FACES))]:
        font = ImageFont.truetype(font_manager.findfont(face), 24)
    words = Image.new("L", (int(font.getlength(text)) + 1, 28))
    ImageDraw.Draw(words).text((0, 0), text, 255, font, stroke_width=int(seed % 3 == 0))
    return words.resize((words.width * height // 28 + 1, height), BILINEAR)


def _paper(rng: Rng) -> Colour:
    shade = rng.choice([255, 255, rng.uniform(200, 255), rng.uniform(15, 70), rng.uniform(0, 255)])
    tint = rng.normal(0, rng.choice([0, 0, 6, 25]), 3)
    return tuple(int(value) for value in (shade + tint).clip(0, 255))


def _ink(rng: Rng) -> Colour:
    colours = [(0, 0, 0), (255, 255, 255), (rng.integers(256),) * 3, rng.integers(256, size=3)]
    return tuple(int(value) for value in colours[rng.integers(4)])
