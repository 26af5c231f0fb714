"""Images kept compressed, so that a project of many large ones fits in memory and saves at once."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from imagecodecs import zstd_decode, zstd_encode
from numpy.typing import DTypeLike

from retinal_vessels.arrays import AnyArray, Bytes


@dataclass(frozen=True)
class Packed:
    """An unchangeable uint8 array. `numpy.asarray` unpacks it, and equal arrays compare equal."""

    shape: tuple[int, ...]
    content: bytes = field(repr=False)

    @property
    def nbytes(self) -> int:
        return len(self.content)

    @classmethod
    def of(cls, array: AnyArray) -> "Packed":
        raw: Any = np.ascontiguousarray(array, np.uint8)
        return cls(array.shape, bytes(zstd_encode(raw, level=1)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Bytes:
        raw = zstd_decode(self.content, out=bytearray(math.prod(self.shape)))
        return (
            np.frombuffer(raw, np.uint8).reshape(self.shape).astype(dtype or np.uint8, copy=False)
        )
