"""Dropping a DRIVE photograph on the viewer, and the sample."""

import uuid
from collections.abc import Callable
from pathlib import Path

from retinal_vessels.io.datasets import find_case
from retinal_vessels.plugin.layers.roles import KEY, PHOTOGRAPH, LayerData, layer_data
from retinal_vessels.plugin.session.opening import labels_of
from retinal_vessels.sample import sample_photograph


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """Accept every file. The manifest's patterns have already chosen."""
    return read_photographs


def read_photographs(paths: str | list[str]) -> list[LayerData]:
    """Return each photograph, with the FOV and labels that lie beside it. A token joins them."""
    layers: list[LayerData] = []
    for path in [paths] if isinstance(paths, str) else paths:
        case, token = find_case(Path(path)), uuid.uuid4().hex
        image, tag = case.image, {"role": PHOTOGRAPH, "token": token, "file": str(case.image_file)}
        options = {"name": case.name, "rgb": image.ndim == 3, "metadata": {KEY: tag}}
        layers.append((image, options, "image"))
        for role, labels in labels_of(case).items():
            if role != "strokes":  # those are a finding, which the session shows
                metadata = {KEY: {"role": role, "token": token}}
                layers.append(layer_data(labels, role, case.name, metadata=metadata))
    return layers


def sample_layers() -> list[LayerData]:
    return [(sample_photograph(), {"name": "retina", "rgb": True}, "image")]
