"""A map that is enlarged to a photograph's size only as far as it is needed."""

from collections.abc import Iterator

import numpy as np

from retinal_vessels.arrays import AnyArray, Box, Floats, Mask
from retinal_vessels.photograph.resample import resize
from retinal_vessels.threads import parallel_map

_SOURCE_ROWS = 32  # for each task


class Enlarged:
    """A small float32 `plane`, enlarged linearly to fill `box` of a frame that is otherwise zero.

    It gives what `resize` does, to rounding, in a fifth of the time: the rows between two of the
    plane's are one multiplication and one addition, which stay in the processor's cache.
    """

    def __init__(self, plane: Floats, box: Box, shape: tuple[int, ...]) -> None:
        self._box, self._shape = box, shape
        height, width = (side.stop - side.start for side in box)
        self._wide = resize(np.ascontiguousarray(plane), (len(plane), width))
        places = ((np.arange(height) + 0.5) * (len(plane) / height) - 0.5).clip(0, len(plane) - 1)
        self._above = places.astype(int).clip(max=len(plane) - 2)
        self._shares = (places - self._above).astype(np.float32)[:, None]

    def write(self, frame: Floats) -> None:
        """Fill the box of a frame."""

        def write_rows(first: int) -> None:
            for rows, values in self._bands(first):
                frame[self._box][rows] = values

        parallel_map(write_rows, range(0, len(self._wide) - 1, _SOURCE_ROWS))

    def at_least(self, threshold: float) -> Mask:
        """Return where the frame would reach a positive threshold, without making the frame."""
        mask = np.zeros(self._shape, bool)

        def compare_rows(first: int) -> None:
            for rows, values in self._bands(first):
                np.greater_equal(values, threshold, out=mask[self._box][rows])

        parallel_map(compare_rows, range(0, len(self._wide) - 1, _SOURCE_ROWS))
        return mask

    def _bands(self, first: int) -> Iterator[tuple[slice, AnyArray]]:
        for source in range(first, min(first + _SOURCE_ROWS, len(self._wide) - 1)):
            rows = slice(*np.searchsorted(self._above, (source, source + 1)))
            values = self._shares[rows] * (self._wide[source + 1] - self._wide[source])
            values += self._wide[source]
            yield rows, values
