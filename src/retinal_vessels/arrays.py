"""Names for the kinds of array that travel through the engine."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

AnyArray = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.floating[Any]]  # float32, which NumPy's stubs lose track of
Mask = NDArray[np.bool_]
Box = tuple[slice, slice]


def bounding_box(mask: Mask) -> Box:
    """Return the rows and columns that hold every true pixel of a non-empty mask."""
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(columns[0]), int(columns[-1]) + 1)
