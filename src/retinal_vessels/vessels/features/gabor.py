"""Filtering with a Gabor bank.

Three things make it fast. A filter's rotations span few dimensions, so only a basis of them is
convolved. Each is narrow in frequency, so only that band is transformed. And orientations are
reduced a strip of rows at a time, while the strip is still in the processor's cache.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.errors import InputError
from retinal_vessels.threads import parallel_map, serial_blas
from retinal_vessels.vessels.features.banks import GaborBank, find_bank

Summary = Literal["even", "weakest", "odd", "energy", "orientation"]

_REACH = 3.5  # sigmas from a kernel's centre to its edge
_TOLERANCE = 8e-3  # the largest share of a kernel that its basis, or its band, may leave out
_TILE = 700  # a larger image is transformed in tiles, so that time grows as its area
_STRIP_PIXELS = 12_000


def gabor_features(channel: ArrayLike, bank: str | GaborBank = "osareh") -> Floats:
    """Return (H, W, filters): each filter's highest response over its orientations.

    `channel` is (H, W), and is filtered as given, with mirrored edges. Bright lines answer most,
    so invert a photograph's green first. `bank` is a `GaborBank`, or one of ``"osareh"``,
    ``"bhuiyan"`` and ``"tuned"``.
    """
    bank = find_bank(bank)
    return np.moveaxis(summarise(channel, bank, ["energy" if bank.energy else "even"])[0], 0, 2)


def gabor_orientations(channel: ArrayLike, bank: str | GaborBank = "osareh") -> Floats:
    """Return (H, W, filters): the direction of the line that each filter answers to most.

    Directions are in degrees below 180, clockwise on the screen from horizontal.
    """
    return np.moveaxis(summarise(channel, find_bank(bank), ["orientation"])[0], 0, 2)


def gabor_kernels(bank: GaborBank, index: int) -> AnyArray:
    """Return one filter as complex (orientations, size, size), even part real and odd imaginary.

    A multiple of the envelope is taken off the even part, so that it sums to zero.
    """
    sigma, wavelength = bank.filters[index]
    radius = int(np.ceil(_REACH * sigma / bank.aspect))
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    theta = np.linspace(0, np.pi, bank.orientations, endpoint=False)[:, None, None]
    across, along = x * np.sin(theta) - y * np.cos(theta), x * np.cos(theta) + y * np.sin(theta)
    envelope = np.exp(-(across**2 + (bank.aspect * along) ** 2) / (2 * sigma**2))
    kernels = envelope * np.exp(2j * np.pi * across / wavelength)
    return kernels - envelope * (kernels.real.sum((1, 2)) / envelope.sum((1, 2)))[:, None, None]


def summarise(channel: ArrayLike, bank: GaborBank, summaries: Sequence[Summary]) -> Floats:
    """Return (summaries, filters, H, W), each reduced over the orientations.

    ``even``, ``odd`` and ``energy`` are the highest such response, and ``weakest`` is the lowest
    even one, which tells a spot from a line.
    """
    image = np.asarray(channel, np.float32)
    if image.ndim != 2 or image.size == 0 or not np.isfinite(image).all():
        raise InputError(
            f"Gabor filters take one 2-D channel of finite values, but this is {image.shape}. "
            "For a colour photograph, pass image[..., 1]."
        )
    height, width = image.shape
    needs_odd = bank.energy or not {"odd", "energy"}.isdisjoint(summaries)
    with serial_blas:  # they are cached, so must round alike whoever asks first
        bases = [_basis(bank, index, needs_odd) for index in range(len(bank.filters))]
    margin = max(basis.kernels.shape[1] for basis in bases) // 2
    tall, wide = (_tile_side(side, max(_TILE, 8 * margin)) for side in image.shape)
    rows, columns = (fft.next_fast_len(side + 2 * margin, real=True) for side in (tall, wide))
    corners = list(product(range(0, height, tall), range(0, width, wide)))
    beyond = np.add(corners[-1], (rows, columns)) - image.shape - margin
    padded = np.pad(image - image.mean(), [(margin, after) for after in beyond], "symmetric")
    result = np.empty((len(summaries), len(bases), height, width), np.float32)
    strip = max(1, _STRIP_PIXELS // columns)

    @lru_cache(maxsize=None if len(corners) > 1 else 0)
    def transfer(index: int) -> Floats:
        return bases[index].transfer(rows, columns)

    def apply(spectrum: AnyArray, tile: Floats, index: int) -> None:
        gains, band = transfer(index), bases[index].band(columns)
        filtered: AnyArray = gains * spectrum[:, :band]
        filtered[bases[index].even_count :] *= 1j
        filtered = fft.ifft(filtered, axis=1, overwrite_x=True)
        widened = np.zeros((len(filtered), strip, spectrum.shape[1]), np.complex64)
        for top in range(0, tile.shape[2], strip):
            count = min(strip, tile.shape[2] - top)
            widened[:, :count, :band] = filtered[:, margin + top : margin + top + count]
            planes = fft.irfft(widened[:, :count], columns).reshape(len(filtered), -1)
            responses = bases[index].mixing @ planes
            even, odd = responses[: bank.orientations], responses[bank.orientations :]
            for plane, summary in zip(tile[:, index], summaries, strict=True):
                reduced = _REDUCERS[summary](even, odd, bank).reshape(count, columns)
                plane[top : top + count] = reduced[:, margin : margin + tile.shape[3]]

    for y, x in corners:
        spectrum = fft.rfft2(padded[y : y + rows, x : x + columns])
        tile = result[..., y : y + tall, x : x + wide]
        parallel_map(partial(apply, spectrum, tile), range(len(bases)))
    return result


def _tile_side(side: int, longest: int) -> int:
    """Return the side of the fewest equal tiles, none over `longest`, that cover `side`."""
    tiles = math.ceil(side / longest)
    return math.ceil(side / tiles)


_REDUCERS: dict[Summary, Callable[[Floats, Floats, GaborBank], AnyArray]] = {
    "even": lambda even, odd, bank: even.max(axis=0),
    "weakest": lambda even, odd, bank: even.min(axis=0),
    "odd": lambda even, odd, bank: np.abs(odd).max(axis=0),
    "energy": lambda even, odd, bank: np.sqrt((even * even + odd * odd).max(axis=0)),
    "orientation": lambda even, odd, bank: (
        (even * even + odd * odd if bank.energy else even).argmax(axis=0) * (180 / len(even))
    ),
}


@dataclass(frozen=True, eq=False)
class _Basis:
    """``mixing @ kernels`` gives the even kernel at each orientation, and then the odd ones."""

    kernels: Floats
    mixing: Floats
    even_count: int
    bandwidth: float  # cycles per pixel

    def band(self, columns: int) -> int:
        return min(int(self.bandwidth * columns) + 2, columns // 2 + 1)

    def transfer(self, rows: int, columns: int) -> Floats:
        """Return the columns of frequencies that the kernels pass, on a grid of this size.

        They are the real part for an even kernel, and the imaginary part for an odd one.
        """
        band = self.band(columns)
        offsets = np.arange(self.kernels.shape[1]) - self.kernels.shape[1] // 2
        down = (2 * np.pi / rows * np.outer(np.arange(rows), offsets)).astype(np.float32)
        across = (2 * np.pi / columns * np.outer(offsets, np.arange(band))).astype(np.float32)
        cos, sin = self.kernels @ np.cos(across), self.kernels @ np.sin(across)
        waves = np.hstack([np.cos(down), np.sin(down)])
        even, odd = slice(self.even_count), slice(self.even_count, None)
        of_even, of_odd = np.hstack([cos[even], -sin[even]]), -np.hstack([sin[odd], cos[odd]])
        return waves @ np.concatenate([of_even, of_odd])


@lru_cache(maxsize=128)
def _basis(bank: GaborBank, index: int, with_odd: bool) -> _Basis:
    kernels = gabor_kernels(bank, index)
    parts = [kernels.real, kernels.imag] if with_odd else [kernels.real]
    bases, mixing = [], np.zeros((0, 0))
    for part in parts:
        flat = part.reshape(len(part), -1)
        power, vectors = np.linalg.eigh(flat @ flat.T)
        vectors = vectors[:, np.cumsum(power) > _TOLERANCE**2 * power.sum()]
        bases.append((vectors.T @ flat).reshape(-1, *part.shape[1:]))
        mixing = np.pad(mixing, ((0, len(part)), (0, vectors.shape[1])))
        mixing[-len(part) :, mixing.shape[1] - vectors.shape[1] :] = vectors
    sigma, wavelength = bank.filters[index]
    bandwidth = 1 / wavelength + np.sqrt(-2 * np.log(_TOLERANCE)) / (2 * np.pi * sigma)
    stacked = np.concatenate(bases).astype(np.float32)
    return _Basis(stacked, mixing.astype(np.float32), len(bases[0]), bandwidth)
