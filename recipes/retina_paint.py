"""The simulated picture, and the strokes that all its kinds are painted with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw, ImageFilter

Rng = np.random.Generator
Size = tuple[int, int]  # width and height
BILINEAR = Image.Resampling.BILINEAR

# scikit-image's samples that are CC0, in the public domain or without known restrictions.
SAMPLES = (
    *("astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg", "ihc.png"),
    *("brick.png", "grass.png", "gravel.png", "coins.png", "text.png", "hubble_deep_field.jpg"),
)


@dataclass(frozen=True)
class Picture:
    """Colours, with a mask (field, hidden, text) of the same size.

    The field is what a fundus camera shows, and a part of it may be hidden by a lid or a shadow.
    `diameter` is the width in pixels of a 45° field, or 0 without a retina.
    """

    colours: Image.Image
    labels: Image.Image
    diameter: float = 0

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        field: np.ndarray | float = 0,
        hidden: np.ndarray | float = 0,
        diameter: float = 0,
    ) -> "Picture":
        """Make a picture from colours (H, W, 3) and masks (H, W, 1), all from 0 to 1."""
        labels = np.zeros(values.shape, np.float32)
        labels[..., :1], labels[..., 1:2] = field, hidden * field
        return cls(as_image(values), as_image(labels), diameter)

    def resized(self, size: Size) -> "Picture":
        factor = np.sqrt(np.prod(size) / np.prod(self.colours.size))
        colours, labels = (part.resize(size, BILINEAR) for part in (self.colours, self.labels))
        return replace(self, colours=colours, labels=labels, diameter=self.diameter * factor)


def as_image(values: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * values.clip(0, 1) + 0.5).astype(np.uint8))


def as_values(image: Image.Image) -> np.ndarray:
    return np.atleast_3d(np.asarray(image, np.float32)) / 255


def between(rng: Rng, low: float, high: float) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def any_size(rng: Rng, widest: float = 1.6) -> Size:
    aspect = 1 if rng.random() < 0.25 else between(rng, 0.85, widest)
    return int(256 * aspect**0.5), int(256 / aspect**0.5)


def grid(size: Size, centre: Sequence[float] = (0.5, 0.5), turn: float = 0) -> list[np.ndarray]:
    """Return x and y as (H, W, 1), in half widths from a `centre` given in shares of the sides."""
    x = ((np.arange(size[0]) - centre[0] * size[0]) * 2 / size[0]).astype(np.float32)[:, None]
    y = ((np.arange(size[1]) - centre[1] * size[1]) * 2 / size[0]).astype(np.float32)[:, None, None]
    cosine, sine = float(np.cos(turn)), float(np.sin(turn))
    return [x * cosine + y * sine, y * cosine - x * sine]


def noise(rng: Rng, size: Size, cells: float, rows: float | None = None) -> np.ndarray:
    """Return smooth noise (H, W, 1) of about unit strength, with so many cells across and down."""
    coarse = rng.standard_normal((int(rows or cells), int(cells)), np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))[..., None]


def mottle(rng: Rng, size: Size, strength: float) -> np.ndarray:
    """Return a factor near 1 that varies at every scale."""
    layers = (noise(rng, size, cells) * rng.uniform(0, cells**-0.3) for cells in (3, 9, 30, 110))
    return np.exp(strength * sum(layers))


def ramp(distance: np.ndarray, softness: float) -> np.ndarray:
    """Rise from 0 to 1 where `distance` passes zero."""
    share = (distance / float(softness) + 0.5).clip(0, 1)
    return share * share * (3 - 2 * share)


def lay(values: np.ndarray, paint: np.ndarray | float, cover: np.ndarray) -> np.ndarray:
    return values + (paint - values) * cover


def shade(rng: Rng, colours: Sequence[Sequence[float]], spread: float = 0.1) -> np.ndarray:
    """Return a colour near one of those given."""
    chosen = np.array(colours[rng.integers(len(colours))])
    return (chosen * np.exp(rng.normal(0, spread) + rng.normal(0, spread / 2, 3))).astype("f")


def strokes(size: Size, lines: Sequence[tuple[np.ndarray, float]], blur: float = 0) -> np.ndarray:
    """Return the cover (H, W, 1) of lines, each with its points (n, 2) and width in pixels."""
    canvas = Image.new("L", (2 * size[0], 2 * size[1]))
    draw = ImageDraw.Draw(canvas)
    for points, width in sorted(lines, key=lambda line: line[1]):
        draw.line((2 * points).ravel().tolist(), int(min(255, 510 * width)), round(2 * width) or 1)
    return as_values(canvas.reduce(2).filter(ImageFilter.BoxBlur(blur)))


def curve(start: np.ndarray, headings: np.ndarray, length: float) -> np.ndarray:
    """Return the points of a line that takes equal steps in the given directions."""
    steps = np.column_stack([np.cos(headings), np.sin(headings)]) * length / len(headings)
    return np.vstack([start, start + steps.cumsum(axis=0)])


def reflections(values: np.ndarray, rng: Rng, centre: np.ndarray, reach: float) -> np.ndarray:
    """Add the spots and streaks that lamps leave on a cornea or a lens. Lengths are in pixels."""
    lines = []
    for _ in range(rng.integers(1, 7)):
        width = between(rng, 1, 2 + reach / 5)
        headings = rng.uniform(0, 7) + np.linspace(0, rng.normal(0, 0.4), 3)
        start = centre + rng.normal(0, reach / 2, 2)
        lines.append((curve(start, headings, max(width, between(rng, 2, 3 + reach / 3))), width))
    cover = strokes(values.shape[1::-1], lines, rng.uniform(0, 2)) * rng.uniform(0.4, 1)
    return lay(values, shade(rng, [(1, 1, 1), (0.8, 0.9, 1)], 0.05), cover)


def sample(rng: Rng, size: Size, smallest: float = 0.12) -> np.ndarray:
    """Return a part of one of scikit-image's photographs, perhaps turned and in other colours."""
    image = _sample(SAMPLES[int(len(SAMPLES) * rng.random() ** 1.6)])
    if rng.random() < 0.5:
        image = image.transpose(Image.Transpose(rng.integers(7)))
    extent = np.array(size) * min(np.divide(image.size, size)) * between(rng, smallest, 0.999)
    corner = rng.random(2) * (image.size - extent)
    values = as_values(image.resize(size, BILINEAR, (*corner, *(corner + extent))))
    if rng.random() < 0.4:
        values = values[..., rng.integers(3, size=3)] * shade(rng, [(1, 1, 1), (1, 0.7, 0.5)], 0.3)
    return values


@cache
def _sample(name: str) -> Image.Image:
    return Image.open(Path(skimage.data.__file__).parent / name).convert("RGB")
