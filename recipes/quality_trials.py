"""Degrading good photographs, and seeing how far their measurements move."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from quality_faults import FAULTS, clouded, degraded

import retinal_vessels as rv
from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.anatomy.kinds.api import label_kinds
from retinal_vessels.arrays import AnyArray, Bytes
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import ACCEPTED, Record
from retinal_vessels.preprocess.resample import resize

TOLERANCES = {"crae": 0.05, "crve": 0.05, "median_calibre": 0.10}
SEED = 16
_LONGEST_SIDE = 1600
_LEAST_VESSEL_SHARE = 0.07  # of a photograph that is good enough to be degraded
_NETWORK_STEPS = ("fov", "vessels", "landmarks", "artery_map")
_FAULT_OF_EACH_COPY = (*FAULTS, "blur", "dark", "cloud", "cloud")

Findings = dict[str, AnyArray]


@dataclass(frozen=True)
class Trial:
    """A copy of the photograph `file`, and the relative change in each of `TOLERANCES`.

    A change is NaN where the copy has no such measurement.
    """

    file: Path
    fault: str
    severity: float
    photograph: rv.Photograph | None  # None if no retina is left to be found
    changes: AnyArray

    @property
    def error(self) -> float:
        """The largest change, in tolerances."""
        return float(np.max(np.abs(self.changes) / list(TOLERANCES.values())))


def trials(files: Iterable[Path], cache: Path) -> Iterator[Trial]:
    """Yield ten degraded copies of each good photograph. `cache` keeps what the networks find."""
    cache.mkdir(parents=True, exist_ok=True)
    for file in files:
        name = f"{file.parent.name}-{file.stem}"
        clean = findings(cache / f"{name}.npz", partial(_of_moderate_size, file))
        before = lengths(clean)
        if np.isnan(before).any() or clean["mask"][clean["fov"]].mean() < _LEAST_VESSEL_SHARE:
            continue
        for number, fault in enumerate(_FAULT_OF_EACH_COPY):
            rng = np.random.default_rng([SEED, zlib.crc32(name.encode()), number])
            severity = rng.random()
            spoil = clouded if fault == "cloud" else partial(degraded, fault=fault)
            make = partial(spoil, clean["pixels"], clean["fov"], severity=severity, rng=rng)
            copy = findings(cache / f"{name}-{number}.npz", make)
            photograph = rv.Photograph(copy["pixels"], fov=copy["fov"]) if "fov" in copy else None
            yield Trial(file, fault, severity, photograph, lengths(copy) / before - 1)


def findings(path: Path, make_pixels: Callable[[], Bytes]) -> Findings:
    """Return a picture with what the networks find in it, from the file `path` if that exists."""
    if path.exists():
        return dict(np.load(path))
    found = {"pixels": make_pixels()}
    record = Record("", recipe=Recipe(measure=rv.MeasureSettings()), review=ACCEPTED)
    with suppress(rv.InputError):  # nothing is left of the retina
        eye = up_to_date(Analysis(record, rv.Photograph(found["pixels"])), _NETWORK_STEPS)
        found |= {"fov": eye.fov, "mask": eye.get("vessels")}
        known = {name: eye.get(name) for name in ("disc", "fovea", "artery_map")}
        found |= {name: np.asarray(value) for name, value in known.items() if value is not None}
    np.savez(path, **found)
    return found


def lengths(found: Findings) -> AnyArray:
    """Return the measurements named in `TOLERANCES`, as shares of the picture's height."""
    if "artery_map" not in found:
        return np.full(len(TOLERANCES), np.nan)
    summary = rv.measure(
        found["mask"],
        photograph=rv.Photograph(found["pixels"], fov=found["fov"]),
        disc=found.get("disc"),
        fovea=found.get("fovea"),
        kinds=label_kinds(found["artery_map"], found["mask"]),
        artery_probability=found["artery_map"],
    ).summary
    return np.array([summary[name] for name in TOLERANCES]) / len(found["pixels"])


def _of_moderate_size(file: Path) -> Bytes:
    pixels = rv.Photograph(file).pixels
    scale = min(1, _LONGEST_SIDE / max(pixels.shape))
    return resize(pixels, [round(side * scale) for side in pixels.shape[:2]], cubic=True)
