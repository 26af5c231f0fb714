"""Everything but the photograph and its corrections that decides the findings."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from retinal_vessels.findings.values import digest_of
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.vessels.segmentation import THRESHOLD, require_threshold

MODEL_FIELDS = ("model", "disc_model", "kinds_model")
MEASURING = "measure"  # whether to measure, which is asked of a batch and is no edit
Choices = Mapping[str, Any]  # a recipe's settings, flat, under the names that edits give them
_PLAIN = (*MODEL_FIELDS, "threshold", "best", "overrule")
_PHOTOGRAPH = {"diameter": "diameter", "polarity": "vessels"}  # since "vessels" names a finding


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
    def choices(self) -> Choices:
        measure = self.measure or MeasureSettings()
        return {
            **{name: getattr(self, name) for name in _PLAIN},
            **_photograph_choices(vars(self.settings)),
            **_measure_choices(vars(measure), measure),
            MEASURING: self.measure is not None,
        }

    def differences(self, earlier: "Recipe") -> dict[str, Any]:
        """Return the choices in which this recipe differs from an `earlier` one."""
        return {n: value for n, value in self.choices.items() if value != earlier.choices[n]}

    def changed(self, choices: Choices) -> Self:
        """Return the recipe with some other choices. None stands for the default."""
        chosen = {n: DEFAULTS[n] if value is None else value for n, value in choices.items()}
        measuring = chosen.pop(MEASURING, False) or self.measure
        plain = {name: chosen.pop(name) for name in _PLAIN if name in chosen}
        own = {field: chosen.pop(name) for name, field in _PHOTOGRAPH.items() if name in chosen}
        if "pixel_size" in chosen:
            chosen["pixel_size"], chosen["unit"] = chosen["pixel_size"]
        measure = (self.measure or MeasureSettings()).changed(**chosen)
        return replace(
            self,
            **plain,
            settings=self.settings.changed(**own),
            measure=measure if measuring or chosen else None,
        )

    @cached_property
    def key(self) -> str:
        return digest_of(json.dumps(self.to_dict()).encode())

    @cached_property
    def texts(self) -> dict[str, str]:
        """Each field as a text that changes when it does.

        Settings at their defaults are left out, so that a new setting makes nothing stale.
        """
        texts = {name: repr(value) for name, value in vars(self).items() if name in _FIELDS}
        unscaled = self.measure and self.measure.without_scale()  # which is applied to the table
        for name, settings in (("settings", self.settings), ("measure", unscaled)):
            if settings:
                usual = vars(type(settings)())
                texts[name] = repr({n: v for n, v in vars(settings).items() if v != usual[n]})
        return texts


def given_choices(
    settings: PhotographSettings | None, measure: MeasureSettings | None, **plain: Any
) -> dict[str, Any]:
    """Return the choices that a caller has made, and none that were only left at a default."""
    choices = {name: value for name, value in plain.items() if value is not None}
    if settings:
        choices |= _photograph_choices(settings.given())
    if measure:
        choices |= {**_measure_choices(measure.given(), measure), MEASURING: True}
    checked = Recipe().changed(choices).choices
    return {name: checked[name] for name in choices}


def _photograph_choices(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: fields[field] for name, field in _PHOTOGRAPH.items() if field in fields}


def _measure_choices(fields: Mapping[str, Any], measure: MeasureSettings) -> dict[str, Any]:
    """A pixel size and its unit are one choice, so that neither is ever read with another's."""
    choices = {name: value for name, value in fields.items() if name != "unit"}
    if "pixel_size" in fields:
        choices["pixel_size"] = [measure.pixel_size, measure.unit]
    return choices


_FIELDS = frozenset(Recipe.__dataclass_fields__)
DEFAULTS = Recipe().choices
