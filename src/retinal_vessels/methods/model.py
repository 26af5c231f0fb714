"""The interface that every method implements."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from io import BytesIO
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError
from retinal_vessels.io.archives import ArchiveFormat, Parts
from retinal_vessels.io.files import atomic_write
from retinal_vessels.methods.examples import Example
from retinal_vessels.preprocess.photograph import Photograph
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.settings import Settings

MODEL_FORMAT = ArchiveFormat("model", version=1, max_bytes=300 * 10**6)
S = TypeVar("S", bound=Settings)


class StoredModel:
    """What an ``.rvm`` file holds: the name of a `method`, its learnt `parts`, and a `card`.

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
        """A digest of the settings and parts. Models with equal ones give equal results."""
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


class Model(StoredModel, ABC, Generic[S]):
    """Settings and learnt parts that together turn a photograph into vessel probabilities."""

    fit_options: ClassVar[tuple[str, ...]] = ()  # keywords of `fit` that a model must not store

    def __init__(
        self, settings: S, parts: Parts | None = None, card: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(parts or {}, card)
        self.settings = settings

    @classmethod
    def fit(cls, examples: Sequence[Example], settings: S, progress: Progress) -> Self:
        """Learn from labelled photographs."""
        raise InputError(f"The {cls.method} method learns nothing from labels.")

    @property
    def is_for_one_photograph(self) -> bool:
        """Whether it learnt from something that no other photograph has."""
        return False

    @abstractmethod
    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        """Return a new float32 (H, W) of probabilities. `best` allows a slower, better answer."""

    def check(self) -> None:
        """Raise if parts that were read from a file do not fit together."""
        ramp = np.linspace(60, 200, 32 * 32 * 3).astype(np.uint8).reshape(32, 32, 3)
        small = PhotographSettings(diameter=500)
        trial = Photograph(ramp, fov=np.ones((32, 32), bool), settings=small)
        with np.errstate(all="ignore"):
            probability = self.predict(trial, silent)
        if not 0 <= probability.min() <= probability.max() <= 1.001:
            raise ValueError("the model gives no probabilities")

    def _header(self) -> dict[str, Any]:
        return {"method": self.method, "settings": self.settings.to_dict(), "card": self.card}

    def _identity(self) -> str:
        return f"{self.method} {self.settings}"
