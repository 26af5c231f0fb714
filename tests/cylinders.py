"""Photographs of simulated cylinders of blood, whose widths at half depth are known."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

FINE = 0.02  # pixels between the samples of a profile
BACKGROUND = np.array([200, 110, 50])
CONTRAST = np.array([0.4, 1, 0.6])  # of blood in each channel
# The share of the light that is absorbed, from the chord through the vessel and its width.
SHAPES = {
    "cylinder": lambda chord, width: 0.3 * chord,
    "absorbing": lambda chord, width: 0.5 * (1 - np.exp(-0.06 * width * chord)),
    "flat": lambda chord, width: 0.3 * (chord > 0),
}


@dataclass(frozen=True)
class Cylinders:
    """Arcs of these `radii` around one `centre`, with their true `calibres`."""

    image: np.ndarray
    mask: np.ndarray
    centre: np.ndarray
    radii: np.ndarray
    calibres: np.ndarray

    def errors(self, measured):
        """Return the relative error of each vessel's longest segment."""
        segments = measured.segments.sort_values("length", ascending=False)
        radii = np.hypot(segments.y - self.centre[0], segments.x - self.centre[1]).to_numpy()
        vessel = np.abs(radii[:, None] - self.radii).argmin(axis=1)
        found = [segments.calibre[vessel == index].iloc[0] for index in range(len(self.radii))]
        return found / self.calibres - 1


def cylinders(
    widths,
    *,
    blur=1.5,
    reflex=0.0,
    noise=2.0,
    quality=None,
    mask_error=0,
    shape="cylinder",
    gap=45,
    step=0.0,
    seed=0,
):
    """Photograph cylinders of these full `widths`, `gap` pixels apart.

    `reflex` is the share of the depth that the light reflex takes back. `step` brightens the
    background from just beside the first vessel, as the optic disc does.
    """
    rng = np.random.default_rng(seed)
    widths = np.asarray(widths, float)
    radii = 900 + np.cumsum(widths + gap) - widths / 2
    radius = np.arange(700, radii[-1] + 300, FINE)
    absorbed, inside, calibres = np.zeros(len(radius)), np.zeros(len(radius)), []
    for middle, width in zip(radii, widths, strict=True):
        offset = radius - middle
        depth = SHAPES[shape](np.sqrt(np.maximum(1 - (2 * offset / width) ** 2, 0)), width)
        calibres.append(FINE * np.count_nonzero(depth > depth.max() / 2))
        spread = rng.uniform(0.08, 0.15) * width
        absorbed += depth - reflex * depth.max() * np.exp(-((offset / spread) ** 2) / 2)
        inside += np.abs(offset) < (width + mask_error) / 2
    lit = 1 + step * (radius < radii[0] - widths[0] / 2 - 4)
    light, shade = (_blurred(values, blur) for values in (lit, lit * absorbed))

    centre = np.array([-860 + rng.random(), rng.uniform(-40, 40)])
    y, x = np.mgrid[: int(radii[-1] - 860 + 50), :260]
    distance = np.hypot(y - centre[0], x - centre[1])
    light, shade = (np.interp(distance, radius, values)[..., None] for values in (light, shade))
    image = BACKGROUND * (light - CONTRAST * shade) * (0.8 + 0.2 * y / len(y))[..., None]
    image = np.rint(image + rng.normal(0, noise, image.shape)).clip(0, 255).astype(np.uint8)
    if quality:
        Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality)
        image = np.asarray(Image.open(file))
    mask = np.interp(distance, radius, inside) > 0.5
    return Cylinders(image, mask, centre, radii, np.array(calibres))


def _blurred(values, sigma):
    spectrum = ndimage.fourier_gaussian(np.fft.rfft(values), sigma / FINE, len(values))
    return np.fft.irfft(spectrum, len(values))
