"""What an ``.rvm`` file holds. `vessels.registry.read_rvm` reads one."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from io import BytesIO
from typing import Any

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.io.archives import ArchiveFormat, Parts
from retinal_vessels.io.files import atomic_write
from retinal_vessels.networks.runtime import Network

MODEL_FORMAT = ArchiveFormat("model", version=1, max_bytes=300 * 10**6)
ANATOMY_METHODS = {"disc": "the disc and fovea", "kinds": "arteries and veins"}


class StoredModel:
    """The name of a `method`, its learnt `parts`, and a `card`.

    The card describes the training in JSON values. It holds no file names.
    """

    method: str

    def __init__(self, parts: Parts, card: Mapping[str, Any] | None) -> None:
        self.parts: dict[str, Any] = dict(parts)
        self.card = dict(card or {})

    def to_bytes(self) -> bytes:
        """Return the content of the model's ``.rvm`` file."""
        stream = BytesIO()
        MODEL_FORMAT.write(stream, self._header(), self.parts)
        return stream.getvalue()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an ``.rvm`` file."""
        with atomic_write(path, durable=True) as stream:
            stream.write(self.to_bytes())

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the settings and parts. Models with equal ones give equal results.

        A network that was only rewritten for speed keeps its digest, by which studies know it.
        """
        if "same_results_as" in self.card:
            return str(self.card["same_results_as"])
        digest = hashlib.sha256(self._identity().encode())
        for name, part in sorted(self.parts.items()):
            digest.update(name.encode())
            digest.update(part if isinstance(part, bytes) else part.tobytes())
        return digest.hexdigest()[:16]

    def __repr__(self) -> str:
        return f"<{self.method} model {self.fingerprint}>"

    def _header(self) -> dict[str, Any]:
        return {"method": self.method, "card": self.card}

    def _identity(self) -> str:
        return self.method


class AnatomyModel(StoredModel):
    """Named ONNX graphs and arrays, for the `method` "disc" or "kinds"."""

    def __init__(self, method: str, parts: Parts, card: Mapping[str, Any] | None = None) -> None:
        require_choice("method", method, ANATOMY_METHODS)
        super().__init__(parts, card)
        self.method = method
        self._networks = {
            name: Network(part) for name, part in self.parts.items() if name.endswith(".onnx")
        }

    def run(
        self, part: str, inputs: Mapping[str, AnyArray], outputs: Sequence[str]
    ) -> list[AnyArray]:
        """Run the network of this name, which ends in ``.onnx``."""
        try:
            return self._networks[part].run(inputs, outputs)
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"The model for {ANATOMY_METHODS[self.method]} cannot be run. Train it again."
            ) from error
