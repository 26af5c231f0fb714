"""The profile across a vessel, as a photograph shows it.

The vessel is a cylinder of blood that absorbs light by Beer and Lambert's law. A narrow reflex lies
along its middle, the camera blurs it, and the background may slope or have a step. It is drawn
from its Fourier transform, in which blur and a shift are products, for all pieces at once.
"""

from functools import cache

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement.calibre.profiles import GRID, SAMPLES

# The columns of a table of parameters. HALF is half the width at half depth, and BLUR a variance,
# both in pixels. FLATNESS runs from 0, for faint absorption, towards 1, for an opaque vessel.
PARAMETERS = 11
CENTRE, HALF, DEPTH = range(3)
LEVEL, SLOPE, STEP_AT, STEP_RISE = range(3, 7)  # of the background
TILT, BLUR, REFLEX, FLATNESS = range(7, PARAMETERS)
_OF_SHADOW = [CENTRE, HALF, TILT, BLUR, REFLEX, FLATNESS]
ROUNDEST, FLATTEST = -0.65, 1.5  # a fit may overshoot both ways
_FLATNESS_STEP = 0.2
_REFLEX_WIDTH = 0.24  # its sigma over HALF
_REFLEX_AREA = _REFLEX_WIDTH * (2 * np.pi) ** 0.5
_STEP_WIDTH = 1.3  # in sigma of the blur, at which tanh is like a blurred step
_WAVES = np.linspace(0, np.pi, SAMPLES // 2 + 1, dtype=np.float32)  # radians a sample
_FINE, _TABLE = 1 / 32, 2**14  # the step and length of the tabulated profile, in units of HALF
_TABLE_STEP = 2 * np.pi / (_FINE * _TABLE)


def render(cylinders: AnyArray, spacing: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Return the brightness at `GRID` times `spacing`, and its derivative by each parameter."""
    parameters = cylinders.T.astype(np.float32, order="C")[..., None]
    depth, level, slope, step_at, rise = parameters[DEPTH : STEP_RISE + 1]
    shadows = _shadow(parameters, spacing[:, None])
    shadow = shadows[0]
    passed = 1 - depth * shadow
    ramp = GRID / GRID[-1]
    softness = _STEP_WIDTH * np.sqrt(parameters[BLUR])
    step = np.tanh((GRID * spacing[:, None] - step_at) / softness)
    background = level + slope * ramp + rise * step / 2

    by = np.empty((PARAMETERS, *shadow.shape), np.float32)
    darkening = -background * depth
    for parameter, derivative in zip(_OF_SHADOW, shadows[1:], strict=True):
        np.multiply(darkening, derivative, out=by[parameter])
    by[DEPTH] = -background * shadow
    by[LEVEL] = passed
    by[SLOPE] = passed * ramp
    by[STEP_AT] = passed * rise * (step**2 - 1) / (2 * softness)
    by[STEP_RISE] = passed * step / 2
    return background * passed, by.swapaxes(0, 1)


def _shadow(parameters: AnyArray, spacing: AnyArray) -> AnyArray:
    """Return the blurred shadow of depth 1, and then its derivatives."""
    centre, half, tilt, blur, reflex, flatness = parameters[_OF_SHADOW]
    waves = _WAVES / spacing
    cylinder, widening, flattening = _spectrum(waves * half, flatness)
    reflex_waves = _REFLEX_WIDTH * half * waves
    even_reflex = -_REFLEX_AREA * np.exp(-(reflex_waves**2) / 2)
    odd_reflex = -1j * (reflex_waves * even_reflex)
    widening += reflex * even_reflex * (1 - reflex_waves**2)
    whole = half * (cylinder + reflex * even_reflex + tilt * odd_reflex)
    spectra = np.stack(
        [
            whole,
            -1j * waves * whole,  # by CENTRE
            widening + tilt * odd_reflex * (2 - reflex_waves**2),  # by HALF
            half * odd_reflex,  # by TILT
            -(waves**2) / 2 * whole,  # by BLUR
            half * even_reflex,  # by REFLEX
            half * flattening,  # by FLATNESS
        ]
    )
    phase = waves * centre - _WAVES * GRID[0]
    spectra *= (np.cos(phase) - 1j * np.sin(phase)) * (np.exp(-(waves**2) * blur / 2) / spacing)
    return np.fft.irfft(spectra, SAMPLES)


def absorptions(cylinders: AnyArray) -> AnyArray:
    """Return the integral of the absorbed share across each vessel, which no blur changes."""
    whole = _spectrum(np.zeros(len(cylinders)), cylinders[:, FLATNESS])[0]
    taken_back = _REFLEX_AREA * np.minimum(cylinders[:, REFLEX], 1)
    return cylinders[:, HALF] * cylinders[:, DEPTH] * (whole - taken_back)


def _spectrum(waves: AnyArray, flatness: AnyArray) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Look up a unit cylinder's transform, and how it changes with width and with flatness."""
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
    # Each sample is the mean of eight, so that the vessel's edge may fall between samples.
    offsets = (np.arange(8 * round(2 / _FINE)) + 0.5) * _FINE / 8
    chords = np.sqrt(np.maximum(1 - offsets**2 * (1 - half_chord**2), 0))
    profiles = (-np.expm1(-density * chords) / deepest).reshape(len(flatness), -1, 8).mean(axis=2)
    # The profile is even, and its first sample lies half a step from the middle.
    half_step = np.exp(-1j * np.pi * np.arange(_TABLE // 2) / _TABLE)
    spectra = 2 * _FINE * (np.fft.rfft(profiles, _TABLE)[:, :-1] * half_step).real
    widening = np.gradient(spectra * np.arange(_TABLE // 2), axis=1)
    return np.array([spectra, widening], np.float32)
