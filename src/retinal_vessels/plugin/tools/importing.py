"""Taking strokes, or a complete mask as strokes, from a file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.io.labels import read_labels
from retinal_vessels.painting.aids import as_strokes
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.layers.group import read_plane
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.tools.mask import write_pixels

_PIXELS_A_TURN = 300_000  # that napari writes, with their undo, in about 40 ms


def import_labels(link: Link, job: JobBar, path: Path) -> None:
    """Fill what is unpainted from a file. One undo takes it back."""
    layer, (target, eye_id) = link.layer("strokes"), link.current()
    photograph = link.session.eye(eye_id).photograph

    def fill(labels: AnyArray) -> Iterator[None]:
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

    job.start(
        lambda _: as_strokes(read_labels(path), photograph.fov),
        lambda labels: link.run_steps(fill(labels)),
        after_others=True,
    )
