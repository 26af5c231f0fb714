"""Forms that are built from the types, limits and help of a settings class."""

import math
from collections.abc import Collection
from dataclasses import Field, fields
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from magicgui.widgets import CheckBox, Container, ListEdit, create_widget

from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.controls.layout import align_labels, pass_on_scrolling
from retinal_vessels.settings import Settings

_GIVEN = "given:"
_MOST_DECIMALS = 6
_NONE_MEANS = {"pixel_size": "not given"}


class SettingsForm(Container[Any]):
    """A control for each field."""

    def __init__(
        self,
        settings: Settings,
        hidden: Collection[str] = (),
    ) -> None:
        super().__init__()
        self.margins = (0, 0, 0, 0)
        self._hidden = hidden
        self.load(settings)

    def load(self, settings: Settings) -> None:
        self._loaded, self.controls = settings, {}
        with self.changed.blocked():
            self.clear()
            for spec in fields(settings):
                if spec.name not in self._hidden:
                    kind, value = settings.types()[spec.name], getattr(settings, spec.name)
                    control = _control(spec, kind, value, _NONE_MEANS.get(spec.name, "automatic"))
                    control.name, control.label = spec.name, spec.name.replace("_", " ")
                    control.tooltip = settings.help(spec.name)
                    self.controls[spec.name] = control
                    self.append(control)
        self._initial = self._values()
        if "unit" in self.controls:  # which says nothing while lengths are in pixels
            self.controls["pixel_size"].changed.connect(self._follow_pixel_size)
            self._follow_pixel_size()
        pass_on_scrolling(self.native)
        align_labels(self.native)

    def read(self) -> Any:
        """Return the settings as they are filled in. An untouched number keeps all its decimals."""
        values = self._values()
        return self._loaded.changed(**{n: v for n, v in values.items() if v != self._initial[n]})

    def _follow_pixel_size(self) -> None:
        self.controls["unit"].visible = self.controls["pixel_size"].value is not None

    def _values(self) -> dict[str, Any]:
        return {name: control.value for name, control in self.controls.items()}


class _NumberOrWord(Container[Any]):
    """A number that may also be None, or one of some `words`."""

    def __init__(self, number: Any, words: dict[str, Any], value: Any) -> None:
        self._number, self._words = number, words
        self._kind = Choice("", [*words, _GIVEN], "Whether to give a number.")
        super().__init__(widgets=[self._kind, number], layout="horizontal", labels=False)
        self.margins = (0, 0, 0, 0)
        self._kind.changed.connect(lambda kind: setattr(number, "enabled", kind == _GIVEN))
        number.enabled = False
        self.value = value

    @property
    def value(self) -> Any:
        return self._words.get(self._kind.value, self._number.value)

    @value.setter
    def value(self, value: Any) -> None:
        word = next((word for word, meant in self._words.items() if meant == value), _GIVEN)
        self._kind.value = word
        if word == _GIVEN:
            self._number.value = value


def _control(spec: Field[Any], kind: Any, value: Any, none_means: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        box = Choice("", arguments, "")
        box.value = value
        return box
    if origin is tuple:
        limits = dict(zip(("min", "max"), spec.metadata["limits"], strict=True))
        return ListEdit(list(value), layout="vertical", options=limits)
    if origin in (UnionType, Union):
        words = {none_means: None} | {f"from {word}": word for word in get_args(arguments[1])}
        low, high = spec.metadata["limits"]
        return _NumberOrWord(_number(spec, arguments[0], min(max(1, low), high)), words, value)
    if kind is bool:
        return CheckBox(value=value, text=spec.name.replace("_", " "))
    return _number(spec, kind, value) if kind in (int, float) else create_widget(value, kind)


def _number(spec: Field[Any], kind: type, value: float) -> Any:
    low, high = spec.metadata["limits"]
    box: Any = create_widget(annotation=kind, options={"min": 0, "max": high, "step": None})
    if kind is float:
        finest = min(number for number in (low, value, 0.01) if number > 0)
        box.native.setDecimals(min(_MOST_DECIMALS, math.ceil(-math.log10(finest))))
    box.native.setRange(kind(low), kind(high))
    box.native.setValue(kind(value))
    box.native.setMinimumWidth(70)
    return box
