"""The methods and the built-in models, by name. A method's module is imported on first use."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from retinal_vessels.errors import InputError, require_choice
from retinal_vessels.settings import Settings
from retinal_vessels.vessels.settings import (
    FcmSettings,
    GaborSettings,
    GmmSettings,
    NetworkSettings,
    RefineSettings,
    SvmSettings,
)

if TYPE_CHECKING:
    from retinal_vessels.io.files import Source
    from retinal_vessels.networks.stored import AnatomyModel
    from retinal_vessels.vessels.model import Model

DEFAULT_MODEL, DEFAULT_METHOD, DEFAULT_PRESET = "default", "svm", "tuned"
PRESETS = (DEFAULT_PRESET, "paper")
_SHIPPED_NETWORK = Path(__file__).parent / "network" / "default.rvm"
_FIRST_MODELS = "retinal_vessels.legacy.first_models:MODELS"


@dataclass(frozen=True)
class Method:
    """Where a method's `Model` class is, and its settings under each preset."""

    location: str
    presets: Mapping[str, Settings]

    @property
    def model(self) -> "type[Model[Any]]":
        return resolve_name(f"{__package__}.{self.location}")

    def preset(self, name: str, /, **changes: Any) -> Settings:
        require_choice("preset", name, self.presets)
        return self.presets[name].changed(**changes)


_OSAREH: dict[str, Any] = {
    "features": "paper",
    "samples": 50_000,
    "components": 15,
    "whiten": True,
    "stroke_weight": 1,
}
METHODS = {
    "refine": Method("refine.model:RefinedModel", {"tuned": RefineSettings()}),
    "svm": Method(
        "supervised.model:SvmModel",
        {
            "tuned": SvmSettings(),
            "paper": SvmSettings(**_OSAREH, sigma=2.5, c=7.0, landmarks=448),
        },
    ),
    "gmm": Method(
        "supervised.model:GmmModel",
        {
            "tuned": GmmSettings(components=24),
            "paper": GmmSettings(
                **_OSAREH,
                max_components=15,
                search="every",
                tolerance=1e-3,
                regularisation=1e-4,
            ),
        },
    ),
    "network": Method("network.model:NetworkModel", {"tuned": NetworkSettings()}),
    "fcm": Method(
        "fcm.model:FcmModel",
        {"tuned": FcmSettings(), "paper": FcmSettings(features="paper", hysteresis=False)},
    ),
}
TRAINABLE = ("refine", "svm", "gmm", "network")
# The models that need no file: each one's method, and the preset of one that learns nothing.
BUILT_IN = {
    DEFAULT_MODEL: ("network", DEFAULT_PRESET),
    "fcm": ("fcm", DEFAULT_PRESET),
    "fcm-paper": ("fcm", "paper"),
}


def find_method(name: str) -> Method:
    require_choice("method", name, METHODS)
    return METHODS[name]


def load_model(model: "str | os.PathLike[str] | Model[Any]", **changes: Any) -> "Model[Any]":
    """Return a built-in model by name, or read an ``.rvm`` file. A model is returned as it is.

    `changes` alter the settings of a model that has learnt nothing, such as ``clusters`` of "fcm".
    """
    if changes:
        loaded = load_model(model)
        if loaded.method in TRAINABLE:
            raise InputError(
                f"The settings of a {loaded.method} model are fixed when it is trained. "
                "Train another with these."
            )
        return METHODS[loaded.method].model(loaded.settings.changed(**changes))
    if not isinstance(model, str | os.PathLike):
        return model
    if model in BUILT_IN:
        return _built_in(model)
    if not Path(model).exists():
        raise InputError(
            f"There is no model {str(model)!r}. Give an .rvm file or one of {', '.join(BUILT_IN)}."
        )
    return read_model(Path(model))


def read_model(source: "Source") -> "Model[Any]":
    """Read an ``.rvm`` file that finds vessels."""
    model = read_rvm(source)
    if model.method not in METHODS:
        raise InputError(f"This model finds no vessels. Give it as --{model.method}-model.")
    return cast("Model[Any]", model)


def read_rvm(source: "Source") -> "Model[Any] | AnatomyModel":
    """Read any model file. One for vessels is tried out, unless it came with the package."""
    from retinal_vessels.networks.stored import ANATOMY_METHODS, MODEL_FORMAT, AnatomyModel

    with MODEL_FORMAT.read(source) as (header, parts):
        if header["method"] in ANATOMY_METHODS:
            return AnatomyModel(header["method"], parts, header["card"])
        method = find_method(header["method"])
        settings = type(method.preset(DEFAULT_PRESET)).from_dict(header["settings"])
        model_class = method.model
        if _is_of_first_release(settings, parts):
            model_class = resolve_name(_FIRST_MODELS)[header["method"]]
        model = model_class(settings, parts, header["card"])
        if source is not _SHIPPED_NETWORK:
            model.check()
    return model


def _is_of_first_release(settings: Settings, parts: Mapping[str, Any]) -> bool:
    """Release 0.1 stored neither the revision of its ``tuned`` features nor Refine's rules."""
    if isinstance(settings, GaborSettings):
        return settings.features == "tuned" and "revision" not in parts
    return isinstance(settings, RefineSettings) and "rules" not in parts


@cache
def _built_in(name: str) -> "Model[Any]":
    if name == DEFAULT_MODEL:
        return read_model(_SHIPPED_NETWORK)
    method, preset = BUILT_IN[name]
    return METHODS[method].model(METHODS[method].preset(preset))
