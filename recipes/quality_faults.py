"""The faults of real photographs, simulated. Each takes a severity from 0 to 1."""

from collections.abc import Callable
from io import BytesIO

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFilter
from scipy.signal import fftconvolve
from scipy.special import expit

from retinal_vessels.arrays import Bytes, Floats, Mask, bounding_box
from retinal_vessels.photograph.resample import resize

_SECOND_FAULT = 0.3  # the share of copies that get another, milder fault too
_SAVED_AS_JPEG = 0.6


class Field:
    """Coordinates in which the field of view has its centre at 0 and a radius of 1."""

    def __init__(self, fov: Mask) -> None:
        rows, columns = bounding_box(fov)
        self.inside = fov[..., None]
        self.diameter = max(rows.stop - rows.start, columns.stop - columns.start)
        y, x = (np.arange(side, dtype=np.float32) for side in fov.shape)
        self.y = (2 * y[:, None, None] - rows.start - rows.stop) / self.diameter
        self.x = (2 * x[None, :, None] - columns.start - columns.stop) / self.diameter

    def along(self, angle: float) -> Floats:
        return self.y * float(np.sin(angle)) + self.x * float(np.cos(angle))

    def distance(self, y: float, x: float) -> Floats:
        return np.hypot(self.y - y, self.x - x)


def blur(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Blur by a Gaussian, defocus or movement, with a sigma of 1/1200 to 1/90 of the field."""
    sigma = field.diameter * _between(1 / 1200, 1 / 90, severity)
    shape = rng.choice(["gaussian", "defocus", "movement"], p=[0.5, 0.3, 0.2])
    if shape == "gaussian":
        picture = Image.fromarray(_as_bytes(colour)).filter(ImageFilter.GaussianBlur(sigma))
        soft = np.asarray(picture, np.float32)
    else:
        kernel = _kernel(shape, sigma, rng)
        soft = fftconvolve(colour, kernel[..., None], "same", axes=(0, 1))
    keeps_rim = rng.random() < 0.5  # in a camera, the field stop stays in focus
    return np.where(field.inside, soft, colour) if keeps_rim else soft


def dark(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Expose by 70% to 4%, often with more noise. Some cameras then brighten the picture."""
    exposure = _between(0.7, 0.04, severity)
    noise = max(rng.uniform(-1.5, 3), 0) * rng.standard_normal(colour.shape, np.float32)
    gain = _between(1, 1 / exposure, rng.random()) if rng.random() < 0.35 else 1
    return (exposure * colour + noise * field.inside) * gain


def haze(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Veil the retina with scattered light, as a cataract does."""
    veil = colour[::8, ::8][field.inside[::8, ::8, 0]].mean(axis=0)
    veil = veil + (rng.uniform(120, 230) - veil) * rng.uniform(0, 0.8)
    share = 1 - _between(0.8, 0.07, severity)
    noise = rng.uniform(0, 1.5) * rng.standard_normal(colour.shape, np.float32)
    return colour + field.inside * (share * (veil - colour) + noise)


def glare(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Overexpose the whole field, or add a reflection, or a bright crescent at the rim."""
    shape = rng.choice(["overexposure", "reflection", "crescent"])
    if shape == "overexposure":
        return colour * np.where(field.inside, np.float32(_between(1.3, 6, severity)), 1)
    if shape == "reflection":
        distance = field.distance(*rng.uniform(-0.6, 0.6, 2).tolist())
        light = np.exp(-0.5 * (distance / _between(0.1, 0.6, severity)) ** 2)
    else:
        light = expit((field.along(rng.uniform(0, 2 * np.pi)) - 1 + 1.3 * severity) / 0.15)
    return colour + field.inside * light * rng.uniform(150, 350)


def hidden(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Hide part of the retina in the shadow of a lid or of a small pupil, or behind an opacity."""
    if rng.random() < 0.6:
        depth = field.along(rng.uniform(0, 2 * np.pi)) - 0.85 + 1.15 * severity
    else:
        depth = _between(0.15, 0.8, severity) - field.distance(*rng.uniform(-0.6, 0.6, 2).tolist())
    cover = expit(depth / _between(0.01, 0.12, rng.random())) * rng.uniform(0.9, 1)
    shade = np.float32([1, 0.6, 0.4]) * (rng.uniform(0, 120) if rng.random() < 0.3 else 0)
    return colour + field.inside * cover * (shade - colour)


def small(colour: Floats, field: Field, severity: float, rng: Generator) -> Floats:
    """Shrink the field to between 900 and 170 pixels, and by a tenth at least."""
    scale = min(_between(900, 170, severity) / field.diameter, 0.9)
    shape = [round(side * scale) for side in colour.shape[:2]]
    return resize(_as_bytes(colour), shape, cubic=True).astype(np.float32)


FAULTS: dict[str, Callable[[Floats, Field, float, Generator], Floats]] = {
    "blur": blur,
    "haze": haze,
    "glare": glare,
    "hidden": hidden,
    "dark": dark,
    "small": small,
}  # in the order in which the light meets them


def degraded(pixels: Bytes, fov: Mask, fault: str, severity: float, rng: Generator) -> Bytes:
    """Return a copy with a fault, perhaps with a second one, and perhaps saved as a JPEG."""
    severities = {fault: severity}
    if rng.random() < _SECOND_FAULT:
        severities.setdefault(str(rng.choice(list(FAULTS))), rng.uniform(0, 0.4))
    colour, field = pixels.astype(np.float32), Field(fov)
    for name, apply in FAULTS.items():
        if name in severities:
            colour = apply(colour, field, severities[name], rng)
    return _saved(colour, rng)


def clouded(pixels: Bytes, fov: Mask, severity: float, rng: Generator) -> Bytes:
    """Return a copy as if taken through a cloudy lens: blurred and veiled, with noise on top."""
    field = Field(fov)
    colour = blur(pixels.astype(np.float32), field, 0.8 * severity, rng)
    colour = haze(colour, field, 0.5 * rng.random(), rng) * rng.uniform(0.4, 1)
    grain = rng.uniform(0.5, 3) * rng.standard_normal((*fov.shape, 1), np.float32)
    return _saved(colour + grain * field.inside, rng)


def retaken(pixels: Bytes, fov: Mask, rng: Generator) -> Bytes:
    """Return a copy as if taken a minute later: turned a little, and focused and lit otherwise."""
    field, turn = Field(fov), rng.uniform(-6, 6)
    colour = blur(pixels.astype(np.float32), field, rng.uniform(0, 0.3), rng)
    colour = haze(colour, field, rng.uniform(0, 0.15), rng) * rng.uniform(0.7, 1.1)
    turned = Image.fromarray(_as_bytes(colour)).rotate(turn, Image.Resampling.BICUBIC)
    return _saved(np.asarray(turned) + rng.standard_normal(colour.shape, np.float32), rng)


def _saved(colour: Floats, rng: Generator) -> Bytes:
    if rng.random() >= _SAVED_AS_JPEG:
        return _as_bytes(colour)
    file = BytesIO()
    Image.fromarray(_as_bytes(colour)).save(file, "JPEG", quality=int(rng.integers(75, 96)))
    return np.asarray(Image.open(file))


def _kernel(shape: str, sigma: float, rng: Generator) -> Floats:
    """Return a disc or a line that spreads light as far as a Gaussian of this sigma does."""
    finer, side = 8, 2 * int(3 * sigma) + 3
    picture = Image.new("L", (finer * side, finer * side))
    centre = np.full(2, (finer * side - 1) / 2)
    if shape == "defocus":
        ImageDraw.Draw(picture).circle(centre.tolist(), 2 * sigma * finer, fill=255)
    else:
        angle = rng.uniform(0, np.pi)
        half = np.sqrt(6) * sigma * finer * np.array([np.cos(angle), np.sin(angle)])
        ImageDraw.Draw(picture).line([*(centre - half), *(centre + half)], 255, finer)
    kernel = np.asarray(picture.reduce(finer), np.float32)
    return kernel / kernel.sum()


def _between(first: float, last: float, share: float) -> float:
    """Go from `first` to `last` in equal ratios."""
    return float(first * (last / first) ** share)


def _as_bytes(colour: Floats) -> Bytes:
    return np.rint(colour).clip(0, 255).astype(np.uint8)
