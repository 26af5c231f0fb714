"""Writing a project's masks as files."""

import re
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from retinal_vessels.io.files import atomic_write
from retinal_vessels.io.results import KINDS_SUFFIX, encode_png, overlay, result_paths, write_result
from retinal_vessels.io.tables import write_json
from retinal_vessels.painting.project import Entry
from retinal_vessels.progress import Progress, silent, tracked
from retinal_vessels.segmentation import Segmentation

_SETTINGS = "_settings.json"


def export_entries(
    entries: Sequence[Entry],
    results: Mapping[Entry, Segmentation],
    folder: Path,
    progress: Progress = silent,
) -> int:
    """Write each final mask or result as ``segment`` names them, and return how many there were.

    A final mask takes the place of the result's. A name that is taken gets a number.
    """
    chosen = [entry for entry in entries if entry.final or entry in results]
    for entry in tracked(chosen, progress, "Exporting"):
        name = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", entry.name).strip(". ") or "photograph"
        stems = (folder / (name if number == 1 else f"{name}_{number}") for number in count(1))
        stem = next(stem for stem in stems if _is_free(stem))
        result, photograph = results.get(entry), entry.photograph
        mask = result.mask if result and not entry.final else np.asarray(entry.final) > 0
        probability = result.probability if result else None
        write_result(
            stem,
            mask,
            probability,
            photograph.fov,
            overlay(photograph.pixels, mask, photograph.fov),
        )
        if entry.kinds:
            with atomic_write(stem.with_name(stem.name + KINDS_SUFFIX)) as stream:
                stream.write(encode_png(np.asarray(entry.kinds)))
        if result:
            made = {**result.provenance, "edited": bool(entry.final), "problem": result.problem}
            write_json(stem.with_name(stem.name + _SETTINGS), made)
    return len(chosen)


def _is_free(stem: Path) -> bool:
    others = (stem.with_name(stem.name + suffix) for suffix in (KINDS_SUFFIX, _SETTINGS))
    return not any(map(Path.exists, (*result_paths(stem), *others)))
