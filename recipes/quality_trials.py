"""Degrading good photographs, and seeing how far their measurements move."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from quality_faults import FAULTS, clouded, degraded

import retinal_vessels as rv
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.photograph.resample import resize

TOLERANCES = {"crae": 0.05, "crve": 0.05, "median_calibre": 0.10}
SEED = 16
_LONGEST_SIDE = 1300
_LEAST_VESSEL_SHARE = 0.07  # of a photograph that is good enough to be degraded
_FAULT_OF_EACH_COPY = (*FAULTS, "blur", "dark", "cloud")


@dataclass(frozen=True)
class Trial:
    """The analysis of a degraded copy, and the relative change in each of `TOLERANCES`.

    A change is NaN where the copy has no such measurement.
    """

    fault: str
    eye: Analysis
    changes: AnyArray

    @property
    def error(self) -> float:
        """The largest change, in tolerances."""
        return float(np.max(np.abs(self.changes) / list(TOLERANCES.values())))


def trials(files: Iterable[Path]) -> Iterator[Trial]:
    """Yield nine degraded copies of each good photograph, but none that is left blank."""
    for file in files:
        clean = rv.analyse(of_moderate_size(file), overrule=True)
        before, pixels = _lengths(clean), clean.photograph.pixels
        if np.isnan(before).any() or clean.get("vessel_share") < _LEAST_VESSEL_SHARE:
            continue
        for number, fault in enumerate(_FAULT_OF_EACH_COPY):
            rng = np.random.default_rng([SEED, zlib.crc32(file.name.encode()), number])
            spoil = clouded if fault == "cloud" else partial(degraded, fault=fault)
            copy = spoil(pixels, clean.fov, severity=rng.random(), rng=rng)
            with suppress(rv.InputError):
                eye = rv.analyse(copy, overrule=True)
                yield Trial(fault, eye, _lengths(eye) / before - 1)


def _lengths(eye: Analysis) -> AnyArray:
    """Return the measurements named in `TOLERANCES`, as shares of the picture's height."""
    summary = eye.measure().summary
    return np.array([summary[name] for name in TOLERANCES]) / len(eye.fov)


def of_moderate_size(file: Path) -> Bytes:
    pixels = rv.Photograph(file).pixels
    scale = min(1, _LONGEST_SIDE / max(pixels.shape))
    return resize(pixels, [round(side * scale) for side in pixels.shape[:2]], cubic=True)
