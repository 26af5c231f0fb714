"""The work on one photograph, from its file to its results. It is the same wherever it runs."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from retinal_vessels.batch.discs import Circle
from retinal_vessels.batch.records import Record, digest_of, stamp_of
from retinal_vessels.errors import InputError
from retinal_vessels.io.files import Source, reading
from retinal_vessels.io.photographs import read_pixel_size
from retinal_vessels.io.results import encode_jpeg, overlay, result_paths, write_result
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.methods.api import provenance, segment
from retinal_vessels.methods.model import Model
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.segmentation import Segmentation
from retinal_vessels.threads import limited_threads

SETTINGS_FILE = "settings.json"
_THUMBNAIL = 160


@dataclass(frozen=True)
class Recipe:
    """Everything but the photograph that decides a result."""

    model: Model[Any]
    settings: PhotographSettings
    threshold: float
    best: bool
    measure: MeasureSettings | None

    def describe(self) -> dict[str, Any]:
        return {
            **provenance(self.model, self.settings, best=self.best),
            "threshold": self.threshold,
        }

    @cached_property
    def key(self) -> str:
        return hashlib.sha256(json.dumps(self.describe()).encode()).hexdigest()[:16]

    def started_in(self, output: Path) -> bool:
        """Say whether the folder's last run used this recipe."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            return json.loads((output / SETTINGS_FILE).read_bytes())["recipe"] == self.key
        return False

    def measuring(self, disc: Circle | None) -> str:
        return f"{self.measure} {disc}" if self.measure else ""

    def made(self, record: Record, disc: Circle | None) -> bool:
        """Say whether a record holds all that this recipe asks for."""
        return record.recipe == self.key and self.measuring(disc) in ("", record.measuring)


_warm_model: dict[str, Model[Any]] = {}


def run_job(
    record: Record, output: Path, recipe: Recipe, disc: Circle | None, threads: int
) -> Record:
    """Segment one photograph and save its record. Whatever goes wrong costs this one only."""
    if recipe.model.fingerprint not in _warm_model:  # a worker keeps its network's session open
        _warm_model.clear()
    model = _warm_model.setdefault(recipe.model.fingerprint, recipe.model)
    try:
        with limited_threads(threads):
            return _work(record, output, recipe, model, disc)
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"Cannot write the results: {error.strerror}."
    except MemoryError:
        message = "Out of memory. Use fewer workers."
    except Exception as error:  # noqa: BLE001
        message = f"Unexpected {type(error).__name__}: {error}"
    return fail(record, output, message)


def fail(record: Record, output: Path, message: str) -> Record:
    """Record a failure, and leave no results that could be taken for this photograph's."""
    failed = replace(record, status="failed", message=message)
    with suppress(OSError):
        _remove_results(record, output)
        failed.save(output)
    return failed


def _work(
    record: Record, output: Path, recipe: Recipe, model: Model[Any], disc: Circle | None
) -> Record:
    source = record.locate(output)
    record.save(output)
    record.thumbnail(output).unlink(missing_ok=True)
    _remove_results(record, output)
    with reading(source, "an image"):
        stamp = stamp_of(source)
        photograph = Photograph(source, settings=recipe.settings)
        pixels, digest = photograph.pixels, digest_of(source)
    result = segment(photograph, model, threshold=recipe.threshold, best=recipe.best, warn=False)
    if result.problem:  # no thumbnail: it may be anything, such as a scanned form
        raise InputError(result.problem)
    values = {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "vessel_share": round(np.count_nonzero(result.mask) / np.count_nonzero(result.fov), 5),
    }
    if recipe.measure:
        values |= _measure(source, result, recipe.measure, disc)
    record = replace(
        record,
        status="ok",
        message=result.doubt,
        recipe=recipe.key,
        measuring=recipe.measuring(disc),
        stamp=stamp,
        digest=digest,
        values=values,
    )
    picture = overlay(pixels, result.mask, result.fov)
    small = picture.reduce(-(-max(picture.size) // _THUMBNAIL))
    thumbnail = encode_jpeg(small, 60)
    write_result(output / record.stem, result.mask, result.probability, result.fov, picture)
    record = replace(record, mask_digest=digest_of(result_paths(output / record.stem)[0]))
    record.save(output, thumbnail)
    return record


def _measure(
    source: Source, result: Segmentation, settings: MeasureSettings, disc: Circle | None
) -> dict[str, Any]:
    from retinal_vessels.measurement.api import measure

    if settings.pixel_size is None and (size := read_pixel_size(source)):
        settings = replace(settings, pixel_size=size, unit="mm")
    row = measure(result, disc=disc, settings=settings).row()
    return {
        name: value.item() if isinstance(value, np.generic) else value
        for name, value in row.items()
    }


def _remove_results(record: Record, output: Path) -> None:
    for path in result_paths(output / record.stem):
        path.unlink(missing_ok=True)
