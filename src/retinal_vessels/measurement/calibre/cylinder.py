"""What a column of blood looks like in a photograph.

The column is a cylinder that absorbs light by Beer and Lambert's law. A narrow reflex lies along
its middle, the camera blurs it, and the background may slope or have a ledge. It is drawn
from its Fourier transform, in which blur and a shift are products, for all pieces at once.
"""

from functools import cache

import numpy as np
from scipy import fft

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.calibre.profiles import GRID, SAMPLES

# The cylinders of a table of parameters. HALF is half the width at half depth, and BLUR a variance,
# both in pixels. FLATNESS runs from 0, for faint absorption, towards 1, for an opaque column.
PARAMETERS = 11
CENTRE, HALF, DEPTH, LEVEL, SLOPE, LEDGE, RISE, TILT, BLUR, REFLEX, FLATNESS = range(PARAMETERS)
ROUNDEST, FLATTEST = -0.65, 1.5  # a fit may overshoot both ways
_FLATNESS_STEP = 0.2
_REFLEX_WIDTH = 0.24  # its sigma over HALF
_REFLEX_AREA = _REFLEX_WIDTH * (2 * np.pi) ** 0.5
_LEDGE_WIDTH = 1.3  # in sigma of the blur, at which tanh is like a blurred step
_WAVES = np.linspace(0, np.pi, SAMPLES // 2 + 1, dtype=np.float32)  # radians a sample
_FINE, _TABLE = 1 / 32, 2**14  # the step and length of the tabulated profile, in units of HALF
_TABLE_STEP = 2 * np.pi / (_FINE * _TABLE)


def render(cylinders: AnyArray, step: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the brightness at `GRID` times `step`, and its derivative by each parameter."""
    parameters = cylinders.T.astype(np.float32)[..., None]
    centre, half, depth, level, slope, ledge, rise, tilt, blur, reflex, flatness = parameters
    waves = _WAVES / step[:, None]
    shape, widening, flattening = _spectrum(waves * half, flatness)
    narrow = (_REFLEX_WIDTH * half * waves) ** 2
    glint = -_REFLEX_AREA * np.exp(-narrow / 2)
    aside = -1j * (_REFLEX_WIDTH * half * waves * glint)
    whole = half * (shape + reflex * glint + tilt * aside)
    parts = (
        whole,
        -1j * waves * whole,
        widening + reflex * glint * (1 - narrow) + tilt * aside * (2 - narrow),
        half * aside,
        -(waves**2) / 2 * whole,
        half * glint,
        half * flattening,
    )
    phase = waves * centre - _WAVES * GRID[0]
    camera = (np.cos(phase) - 1j * np.sin(phase)) * (np.exp(-(waves**2) * blur / 2) / step[:, None])
    shadow, *changes = fft.irfft(np.stack(parts) * camera, SAMPLES)
    ramp = GRID / GRID[-1]
    softness = _LEDGE_WIDTH * np.sqrt(blur)
    stair = np.tanh((GRID * step[:, None] - ledge) / softness)
    background, passed = level + slope * ramp + rise * stair / 2, 1 - depth * shadow
    by_ledge = -rise * (1 - stair**2) / (2 * softness)
    by_background = passed, passed * ramp, passed * by_ledge, passed * stair / 2
    by_centre, by_half, *by_rest = (-background * depth * change for change in changes)
    derivatives = [by_centre, by_half, -background * shadow, *by_background, *by_rest]
    return background * passed, np.stack(derivatives, axis=1)


def absorptions(cylinders: AnyArray) -> AnyArray:
    """Return the integral of the absorbed share across each column, which no blur changes."""
    whole = _spectrum(np.zeros(len(cylinders)), cylinders[:, FLATNESS])[0]
    taken_back = _REFLEX_AREA * np.minimum(cylinders[:, REFLEX], 1)
    return cylinders[:, HALF] * cylinders[:, DEPTH] * (whole - taken_back)


def _spectrum(waves: AnyArray, flatness: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Look up a unit column's transform, and how it changes with width and with flatness."""
    table = _table()
    place = (flatness - ROUNDEST) / _FLATNESS_STEP
    row = place.astype(np.int32).clip(0, table.shape[1] - 2)
    index = np.minimum((waves / _TABLE_STEP + 0.5).astype(np.int32), table.shape[2] - 1)
    index += row * table.shape[2]
    below, above = (table.reshape(2, -1).take(index + k * table.shape[2], axis=1) for k in (0, 1))
    shape, widening = below + (place - row.astype(np.float32)) * (above - below)
    return shape, widening, (above[0] - below[0]) / _FLATNESS_STEP


@cache
def _table() -> AnyArray:
    # Flatness is 1 - (2c)², where c is the chord at half depth. The shape is nearly linear in it.
    densities = np.sinh(np.linspace(-1.5, 6, 200))  # optical, through the middle
    half_chords = -np.log1p(np.expm1(-densities) / 2) / densities
    flatness = np.arange(ROUNDEST, 1, _FLATNESS_STEP)[:, None]
    density = np.interp(flatness, 1 - 4 * half_chords**2, densities) + 1e-6
    deepest, half_chord = -np.expm1(-density), np.sqrt(1 - flatness) / 2
    # Each sample is the mean of eight, so that the column's edge may fall between samples.
    offsets = (np.arange(8 * round(2 / _FINE)) + 0.5) * _FINE / 8
    chords = np.sqrt(np.maximum(1 - offsets**2 * (1 - half_chord**2), 0))
    profiles = (-np.expm1(-density * chords) / deepest).reshape(len(flatness), -1, 8).mean(axis=2)
    spectra = _FINE * fft.dct(profiles, n=_TABLE // 2)
    widening = np.gradient(spectra * np.arange(_TABLE // 2), axis=1)
    return np.array([spectra, widening], np.float32)
