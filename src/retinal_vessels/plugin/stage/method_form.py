"""The fields that say how Train and FCM are to work."""

from collections.abc import Collection, Mapping
from typing import Any

from retinal_vessels.plugin.controls.fields import Choice, Text
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.settings import Settings
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.registry import METHODS

_SHOWN = "as shown"
_ABOUT = {"tuned": "Our own, from local contrast", "paper": "Those of the paper"}


class MethodForm:
    """The method of this `name`: its `preset`, its `features`, and a `form` for the rest.

    The features turn to those of Preprocess and Gabor features whenever they are changed there,
    and `about` says what they are.
    """

    def __init__(self, link: Link, method: str, hidden: Collection[str] = ()) -> None:
        self._link, self.name, self._seen = link, method, Features()
        self._has_features = True
        self.preset = Choice(
            "preset", lambda _: list(METHODS[self.name].presets), "Ours, or the paper's."
        )
        self.features = Choice(
            "features",
            [("tuned", "tuned"), ("paper", "paper"), ("from Preprocess and Gabor", _SHOWN)],
            "Ours, the paper's, or the channel, contrast and bank of the first two widgets.",
        )
        self.about = Text()
        self.about.label = " "
        self.form = SettingsForm(METHODS[method].preset(self.preset.value), ["features", *hidden])
        self.features.picked.connect(self._pick_features)

    def read(self) -> Any:
        """Return the settings as they are filled in."""
        settings, features = self.form.read(), self.read_features()
        return settings.changed(features=features) if features else settings

    def read_features(self) -> str | Features | None:
        """Return the chosen features, or None for a method that has its own."""
        self.follow()
        if not self._has_features:
            return None
        return self._link.features if self.features.value == _SHOWN else self.features.value

    def load(self, method: str, preset: str, changes: Mapping[str, Any]) -> None:
        """Fill in all that a project has."""
        settings = self._load(method, preset, changes)
        if features := getattr(settings, "features", None):
            self.features.display(_SHOWN if isinstance(features, Features) else features)

    def start_afresh(self, method: str) -> None:
        """Fill in the chosen preset, with its own features unless the user's are in use."""
        presets = list(METHODS[method].presets)
        preset = self.preset.value if self.preset.value in presets else presets[0]
        if self.features.value == _SHOWN:
            self._load(method, preset, {})
        else:
            self.load(method, preset, {})
        self.follow()

    def follow(self) -> None:
        if self._seen != self._link.features:
            self._seen = self._link.features
            self.features.display(_SHOWN)
        about = _ABOUT.get(self.features.value, str(self._seen))
        self.about.value = about if self._has_features else "Those of the built-in network"

    def _load(self, method: str, preset: str, changes: Mapping[str, Any]) -> Settings:
        self.name, settings = method, METHODS[method].preset(preset, **changes)
        self.preset.reset_choices()
        self.preset.display(preset)
        self.form.load(settings)
        self.features.enabled = self._has_features = hasattr(settings, "features")
        return settings

    def _pick_features(self) -> None:
        self._seen = self._link.features
        self._link.notify()
