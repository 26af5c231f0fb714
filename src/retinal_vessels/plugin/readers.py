"""Dropping a DRIVE photograph on the viewer, and the sample."""

from collections.abc import Callable
from pathlib import Path

from retinal_vessels.io.datasets import find_case
from retinal_vessels.plugin.browsing import Contents
from retinal_vessels.plugin.roles import LayerData
from retinal_vessels.sample import sample_photograph


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """Accept every file. The manifest's patterns have already chosen."""
    return read_photographs


def read_photographs(paths: str | list[str]) -> list[LayerData]:
    """Return each photograph, with the FOV and labels that lie beside it."""
    layers = []
    for path in [paths] if isinstance(paths, str) else paths:
        case = find_case(Path(path))
        layers += Contents.read(case.name, case.image, case).layers(file=str(case.image_file))
    return layers


def sample_layers() -> list[LayerData]:
    return Contents.read("retina", sample_photograph(), None).layers()
