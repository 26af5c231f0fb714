"""What the models on Gabor features share: a note of which definition they were made for."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

from retinal_vessels.errors import InputError
from retinal_vessels.io.archives import Parts
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.settings import GaborSettings

S = TypeVar("S", bound=GaborSettings)

_REVISION = 2  # of the ``tuned`` features. Release 0.1 saved its models without this part.


class GaborModel(Model[S]):
    """A model made without `parts` is new. One made with them is as it was saved."""

    def __init__(
        self, settings: S, parts: Parts | None = None, card: Mapping[str, Any] | None = None
    ) -> None:
        if parts is None and settings.features == "tuned":
            parts = {"revision": np.array([_REVISION], np.uint8)}
        super().__init__(settings, parts, card)

    def check(self) -> None:
        if "revision" in self.parts and self.parts["revision"].item() > _REVISION:
            raise InputError(
                "This model was saved by a newer version of napari-retinal-vessels. "
                "Upgrade to open it."
            )
        super().check()
