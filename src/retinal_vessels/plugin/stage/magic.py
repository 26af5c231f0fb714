"""The habits of a widget that magicgui makes from a function."""

from collections.abc import Callable
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FloatSlider, PushButton, Select, Widget
from psygnal import Signal
from qtpy.QtCore import QEventLoop, QTimer

from retinal_vessels.errors import require_choice
from retinal_vessels.plugin.controls.forms import SettingsForm
from retinal_vessels.plugin.stage.stage import Stage, WhyNot

_POLL_MS = 5
_FIELDS = CheckBox, ComboBox, FloatSlider, Select


class MagicStage(Stage):
    """A stage that is called like a function, has a `call_button`, and names its fields.

    Its fields are the boxes and sliders among its attributes, and those of its forms. It is
    written by hand, since a ``FunctionGui`` can neither fold, nor cancel, nor change its fields
    with a preset.
    """

    called = Signal()
    call_button: PushButton

    def run(self) -> None:
        """Start the work in the background, with the fields as they are."""
        raise NotImplementedError

    def main_button(self, text: str, tooltip: str, *reasons: WhyNot) -> PushButton:
        def run() -> None:
            self.claim_room()
            self.run()

        self.call_button = self.button(text, tooltip, run, self.why_no_photograph, *reasons)
        return self.call_button

    def lay_out(self, *controls: Widget, **parts: Any) -> None:
        for name, field in self._fields().items():
            field.name = name
        super().lay_out(*controls, **parts)

    def __call__(self, **values: Any) -> None:
        """Fill in any fields that are given, run, and return once the layers show the result.

        The window stays alive meanwhile. Bad input is reported as the button reports it.
        """
        for name, value in values.items():
            require_choice("field", name, self._fields())
            self._fields()[name].value = value
        self.link.sync()
        self.refresh()
        if not self.call_button.enabled:
            self.status.warn(str(self.call_button.tooltip))
            return
        self.call_button.clicked.emit(False)
        _wait_while(lambda: self.job.busy or any(group.missing for group in self.link.groups))
        self.refresh()
        self.called.emit()

    def asdict(self) -> dict[str, Any]:
        return {name: field.value for name, field in self._fields().items()}

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_") and name in (fields := self._fields()):
            return fields[name]
        return super().__getattr__(name)

    def _fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, own in vars(self).items():
            if isinstance(own, SettingsForm):
                fields |= own.controls
            elif isinstance(own, _FIELDS) and not name.startswith("_"):
                fields[name] = own
        return fields


def _wait_while(busy: Callable[[], bool]) -> None:
    loop = QEventLoop()
    timer = QTimer(loop, interval=_POLL_MS, timeout=lambda: busy() or loop.quit())
    timer.start()
    loop.exec()
    timer.stop()
