"""File > Save Selected Layers. These serve everybody's layers, so others keep their values."""

from typing import Any

import numpy as np

from retinal_vessels.errors import InputError, require_size
from retinal_vessels.findings.overlay import overlay
from retinal_vessels.io.files import atomic_write
from retinal_vessels.io.results import encode_jpeg, encode_png
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.plugin.layers.roles import KEY, MASKS, LayerData


def write_labels(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write one of our masks as 0 and 255, and other labels as they are."""
    values = _plane(data)
    if _role(meta) in MASKS:
        return _write(path, encode_png(values > 0))
    if values.min() < 0 or values.max() >= 2**16:
        raise InputError("A PNG cannot hold these label values. Save them as .tif.")
    return _write(path, encode_png(values.astype(np.uint8 if values.max() < 256 else np.uint16)))


def write_image(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    """Write our probability in 16 bits, and leave other images to napari."""
    if _role(meta) in ("probability", "uncertainty"):
        return _write(path, encode_png(_plane(data)))
    from napari_builtins.io import napari_write_image

    written = napari_write_image(path, data, meta)
    return [written] if written else []


def write_overlay(path: str, layers: list[LayerData]) -> list[str]:
    """Write a photograph with a mask drawn on it."""
    data = {kind: data[0] if meta.get("multiscale") else data for data, meta, kind in layers}
    photograph, mask = Photograph(data["image"]), _plane(data["labels"]) > 0
    require_size("the mask", mask, photograph.pixels.shape)
    return _write(path, encode_jpeg(overlay(photograph.pixels, mask, photograph.fov)))


def _role(meta: dict[str, Any]) -> str | None:
    return meta.get("metadata", {}).get(KEY, {}).get("role")


def _plane(data: Any) -> Any:
    values = np.squeeze(np.asarray(data))
    if values.ndim != 2:
        raise InputError("This format holds one 2-D image. Save a stack as .tif.")
    return values


def _write(path: str, content: bytes) -> list[str]:
    with atomic_write(path, durable=True) as stream:
        stream.write(content)
    return [path]
