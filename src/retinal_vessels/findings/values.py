"""A finding's value, and how each type of value becomes bytes."""

import hashlib
import json
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from imagecodecs import png_decode, zstd_decode, zstd_encode
from numpy.typing import DTypeLike
from PIL import Image

from retinal_vessels.arrays import AnyArray, Bytes, Floats, Mask
from retinal_vessels.io.files import InMemory, reading
from retinal_vessels.io.limits import require_one_image
from retinal_vessels.io.results import encode_jpeg, encode_png, read_probability

_SHAPE = struct.Struct("<3I")  # height, width, and channels or 0
_PNG_SIZE = struct.Struct(">16x2I")


def digest_of(content: Any) -> str:
    """Return a short text that tells these bytes from any others."""
    return hashlib.sha256(content).hexdigest()[:32]


@dataclass(frozen=True)
class Codec:
    """`essence` gives bytes that tell values apart, where that is quicker than encoding them."""

    encode: Callable[[Any], bytes]
    decode: Callable[[bytes], Any]
    essence: Callable[[Any], Any] | None = None


class Value:
    """An unchangeable value. It is encoded, fetched or decoded only when that is needed.

    Values with the same content compare equal. `numpy.asarray` unpacks one that is an image.
    `content` may be a function that fetches it by its digest.
    """

    __slots__ = ("_content", "_decoded", "codec", "digest")

    def __init__(
        self,
        codec: Codec,
        digest: str,
        content: bytes | Callable[[str], bytes] | None,
        decoded: Any = None,
    ) -> None:
        self.codec, self.digest = codec, digest
        self._content, self._decoded = content, decoded

    @classmethod
    def of(cls, codec: Codec, decoded: Any) -> "Value":
        """Wrap a value, which nobody may change afterwards."""
        if codec.essence:
            return cls(codec, digest_of(codec.essence(decoded)), None, decoded)
        content = codec.encode(decoded)
        return cls(codec, digest_of(content), content)

    @property
    def at_hand(self) -> bool:
        """Whether the content can be had. That of a large finding lies only in its file."""
        return self._content is not None or self._decoded is not None

    @property
    def content(self) -> bytes:
        if self._content is None:
            self._content = self.codec.encode(self._decoded)
        elif callable(self._content):
            self._content = self._content(self.digest)
        return self._content

    def get(self) -> Any:
        """Return the value. An array must not be changed."""
        if self._decoded is not None:
            return self._decoded
        content = self.content
        with reading("a stored finding", "one that this version wrote"):
            return self.codec.decode(content)

    def compact(self) -> "Value":
        """Return an equal value that holds only its encoded form."""
        return Value(self.codec, self.digest, self.content if self.at_hand else None)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> AnyArray:
        return np.array(self.get(), dtype, copy=self._decoded is not None or None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Value) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Value, (self.codec, self.digest, self.content if self.at_hand else None)

    def __repr__(self) -> str:
        return f"<value {self.digest[:8]}>"


def unpack_bytes(content: bytes, shape: tuple[int, ...], name: str = "A stored image") -> Bytes:
    """Decompress an image of a known shape."""
    height, width, *channels = shape
    require_one_image(name, height, width)
    if channels not in ([], [3]):
        raise ValueError("not an image")
    raw = zstd_decode(content, out=bytearray(math.prod(shape)))
    return np.frombuffer(raw, np.uint8).reshape(shape)


def _pack(image: Bytes) -> bytes:
    raw: Any = np.ascontiguousarray(image, np.uint8)
    return _SHAPE.pack(*(*image.shape, 0)[:3]) + bytes(zstd_encode(raw, level=1))


def _unpack(content: bytes) -> Bytes:
    shape = tuple(side for side in _SHAPE.unpack_from(content) if side)
    return unpack_bytes(content[_SHAPE.size :], shape)


def _decode_labels(content: bytes) -> Bytes:
    require_one_image("A stored image", *_PNG_SIZE.unpack_from(content))
    return png_decode(content)


def _decode_mask(content: bytes) -> Mask:
    return _decode_labels(content) > 127


def _decode_probability(content: bytes) -> Floats:
    return read_probability(InMemory("the probability.png", content))


def _decode_picture(content: bytes) -> Image.Image:
    return Image.open(BytesIO(content))


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _bits(mask: Mask) -> bytes:
    return str(mask.shape).encode() + np.packbits(mask).tobytes()


def _sample(probability: Floats) -> bytes:
    return probability[::5, ::5].tobytes()


MASK = Codec(encode_png, _decode_mask, _bits)
LABELS = Codec(encode_png, _decode_labels, _pack)
PROBABILITY = Codec(encode_png, _decode_probability, _sample)
PACKED = Codec(_pack, _unpack)  # ten times as quick as PNG, for what changes with every stroke
PICTURE = Codec(encode_jpeg, _decode_picture)
JSON = Codec(_encode_json, json.loads)
