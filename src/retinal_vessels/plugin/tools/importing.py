"""Taking strokes, or a complete mask as strokes, from a file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from napari.layers import Labels

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.labels import read_labels
from retinal_vessels.painting.aids import as_strokes
from retinal_vessels.plugin.layers.contents import read_plane
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.stage.jobs import background
from retinal_vessels.plugin.tools.mask import write_pixels

_PIXELS_A_TURN = 300_000  # that napari writes, with their undo, in about 40 ms


async def import_labels(link: Link, path: Path) -> None:
    """Fill what is unpainted from a file. One undo takes it back."""
    layer, (target, eye) = link.layer("strokes"), link.current()
    labels = await background(lambda: as_strokes(read_labels(path), eye.photograph.fov))
    link.steps.append(_fill(target, layer, labels))


def _fill(target: Target, layer: Labels, labels: AnyArray) -> Iterator[None]:
    rows = max(1, _PIXELS_A_TURN // labels.shape[1])
    index_type = np.min_scalar_type(-max(labels.shape))
    with layer.block_history():
        for top in range(0, len(labels), rows):
            if not target.is_open:
                return
            band = slice(top, top + rows)
            unpainted = read_plane(layer, target.plane)[band] == 0
            # napari keeps these for its undo, so they are as small as they can be.
            y, x = np.array(np.nonzero((labels[band] > 0) & unpainted), index_type)
            write_pixels(target, layer, (y + top, x), labels[band][y, x])
            yield
