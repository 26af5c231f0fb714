"""A menu that is worked from the keyboard."""

from collections.abc import Callable, Mapping
from functools import partial

from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QMenu

from retinal_vessels.plugin.controls.status import Status


class DigitMenu(QMenu):
    """A digit chooses an entry. Qt's own mnemonics are turned off on macOS."""

    def __init__(self, status: Status) -> None:
        super().__init__(status.native)
        self._status = status

    def offer(self, actions: Mapping[str, Callable[[], None]]) -> None:
        self.clear()
        for number, (text, action) in enumerate(actions.items(), 1):
            self.addAction(f"{number}  {text}").triggered.connect(partial(self._run, action))
        self.popup(self.parent().window().geometry().center())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        for number, action in enumerate(self.actions(), 1):
            if event.text() == str(number):
                self.close()
                action.trigger()
                return
        super().keyPressEvent(event)

    def _run(self, action: Callable[[], None], checked: bool = False) -> None:
        with self._status.reporting():
            action()
