"""The interface that every method implements."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from retinal_vessels.arrays import Floats
from retinal_vessels.errors import InputError
from retinal_vessels.io.archives import Parts
from retinal_vessels.networks.stored import StoredModel
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.progress import Progress, silent
from retinal_vessels.settings import Settings
from retinal_vessels.vessels.examples import Example

S = TypeVar("S", bound=Settings)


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
