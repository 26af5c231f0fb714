"""Everything but the photograph and its corrections that decides the findings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

from retinal_vessels.findings.values import digest_of
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.segmentation import THRESHOLD, require_threshold


@dataclass(frozen=True)
class Recipe:
    """Each photograph has its own, so that one study can hold several cameras.

    Models are named by method and fingerprint, and an empty name stands for the built-in one.
    Without `measure`, only the vessels are found. With `overrule`, a photograph is analysed even
    if it is refused as no retina, or rejected for its quality.
    """

    model: str = ""
    threshold: float = THRESHOLD
    best: bool = False
    settings: PhotographSettings = field(default_factory=PhotographSettings)
    measure: MeasureSettings | None = None
    disc_model: str = ""
    kinds_model: str = ""
    overrule: bool = False

    def __post_init__(self) -> None:
        require_threshold(self.threshold)
        object.__setattr__(self, "threshold", float(self.threshold))

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        settings = PhotographSettings.from_dict(saved["settings"])
        measure = saved["measure"] and MeasureSettings.from_dict(saved["measure"])
        return cls(**{**saved, "settings": settings, "measure": measure})

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def models(self) -> list[str]:
        return [name for name in (self.model, self.disc_model, self.kinds_model) if name]

    @cached_property
    def key(self) -> str:
        return digest_of(json.dumps(self.to_dict()).encode())

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each field as a text that changes when it does.

        Settings at their defaults are left out, so that a new setting makes nothing stale.
        """
        texts = {name: repr(value) for name, value in vars(self).items() if name in _FIELDS}
        for name in ("settings", "measure"):
            if settings := getattr(self, name):
                usual = vars(type(settings)())
                texts[name] = repr({n: v for n, v in vars(settings).items() if v != usual[n]})
        return texts


_FIELDS = frozenset(Recipe.__dataclass_fields__)
