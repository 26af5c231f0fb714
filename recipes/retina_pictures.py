"""The simulated pictures that the network learns from, and their shares."""

from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import numpy as np
import retina_eyes as eyes
import retina_others as others
import retina_pages as pages
from PIL import Image
from retina_paint import BILINEAR, Picture, Rng, as_image, as_values, between

from retinal_vessels.photograph.scene import GRID, SIDE, thumbnail

# Files, the step at which they are taken, and their magnification against a 45° camera's.
SOURCES = (
    ("CHASE_DB1/*.jpg", 1, 1.4),
    ("HRF/images/*", 2, 0.9),
    ("IDRiD/centres/images/*", 4, 1.0),
    ("PALM/images/*", 2, 1.0),
    ("GRAPE/*", 2, 1.0),
)
RETINAS = {
    eyes.whole_field: 0.53,
    eyes.close_up: 0.13,
    eyes.wide_field: 0.27,
    eyes.through_lens: 0.07,
}
OTHERS = {
    others.outer_eye: 0.38,
    others.oct_scan: 0.14,
    others.photograph: 0.36,
    others.pattern: 0.12,
}
RETINA_SHARE = 0.68
EXAMPLE = np.dtype(
    [("colours", "u1", (SIDE, SIDE, 3)), ("labels", "u1", (GRID, GRID, 3)), ("scale", "f4")]
)


def read_eyes(data: Path) -> list[eyes.Eye]:
    return [
        eyes.read_eye(file, magnification)
        for files, step, magnification in SOURCES
        for file in sorted(data.glob(files))[::step]
    ]


def example(photographs: list[eyes.Eye], seed: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Return an `EXAMPLE`. Its scale is the diameter over the root of the picture's area."""
    picture = _simulated(photographs, np.random.default_rng(seed))
    labels = np.asarray(picture.labels.resize((GRID, GRID), BILINEAR))
    scale = picture.diameter / np.sqrt(np.prod(picture.colours.size))
    return thumbnail(np.asarray(picture.colours)), labels, scale


def lookalike(seed: int) -> np.ndarray:
    """Return the colours of a picture that is easily taken for a blurred retina."""
    draw = others.smooth_thing if seed % 2 else others.small_outer_eye
    return thumbnail(np.asarray(draw(np.random.default_rng([1, seed])).colours))


def _simulated(photographs: list[eyes.Eye], rng: Rng) -> Picture:
    def any_of(kinds: dict) -> Callable[..., Picture]:
        return list(kinds)[rng.choice(len(kinds), p=list(kinds.values()))]

    def retina() -> Picture:
        return any_of(RETINAS)(photographs[rng.integers(len(photographs))], rng)

    shows_retina = rng.random() < RETINA_SHARE
    if not shows_retina and rng.random() < 0.08:
        return _saved(pages.on_page([], rng), rng)
    picture = retina() if shows_retina else any_of(OTHERS)(rng)
    if rng.random() < 0.22:
        picture = pages.written_on(picture, rng)
    layout = rng.random() * (1 if shows_retina else 2)
    if layout < 0.14:
        picture = pages.captioned(picture, rng)
    elif layout < 0.28:
        picture = pages.on_page([picture], rng)
    elif layout < 0.34:
        second = retina() if shows_retina and rng.random() < 0.7 else any_of(OTHERS)(rng)
        both = [picture, second][:: rng.choice([1, -1])]
        picture = (pages.on_page if rng.random() < 0.5 else pages.side_by_side)(both, rng)
    return _saved(picture, rng)


def _saved(picture: Picture, rng: Rng) -> Picture:
    """Add a sensor's noise, and the losses of a small or compressed file."""
    colours = picture.colours
    if rng.random() < 0.3:
        grain = rng.standard_normal((*colours.size[::-1], 1), np.float32)
        colours = as_image(as_values(colours) + grain * between(rng, 0.003, 0.025))
    if rng.random() < 0.06:
        colours = colours.reduce(int(rng.integers(2, 4)))
    if rng.random() < 0.4:
        colours.save(stream := BytesIO(), "JPEG", quality=int(rng.integers(65, 96)))
        colours = Image.open(stream)
    return Picture(colours.resize(picture.colours.size, BILINEAR), picture.labels, picture.diameter)
