"""Where a widget speaks to the user."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from magicgui.widgets import Container, ProgressBar, PushButton
from napari.utils.notifications import show_warning

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls.fields import Text
from retinal_vessels.plugin.controls.layout import Room, fixed_lines, row


class Status(Container[Any]):
    """A message of a fixed number of `lines`, so that nothing moves, and a job's progress."""

    def __init__(self, lines: int) -> None:
        self.bar = ProgressBar(max=1000, tooltip="Progress.")
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop, and keep what there was.")
        self.secret = ""  # a file that no message may name
        self._text, self._running = Text(), row(self.bar, self.cancel_button)
        box = fixed_lines(self._text, lines)
        box.native.findChild(Room).layout().addWidget(self._running.native)
        super().__init__(widgets=[box], labels=False)
        self.margins = (0, 0, 0, 0)
        self.native.setSizePolicy(box.native.sizePolicy())
        self.hide_progress()

    @property
    def value(self) -> str:
        return self._text.value

    def say(self, text: str) -> None:
        name = PurePosixPath(self.secret).name
        self._text.value = "This photograph cannot be used so." if name and name in text else text

    def warn(self, text: str) -> None:
        """Say something in napari's notifications too, which would read it as HTML."""
        self.say(text)
        show_warning(self.value.replace("<", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}"))

    @contextmanager
    def reporting(self, *, quiet: bool = False) -> Iterator[None]:
        """Show the errors that users can mend as messages."""
        try:
            yield
        except (InputError, OSError) as error:
            (self.say if quiet else self.warn)(getattr(error, "strerror", None) or str(error))

    def show_progress(self, fraction: float, message: str, elapsed: float) -> None:
        self._running.visible = True
        self.bar.value = int(1000 * fraction)
        if fraction and elapsed > 2:
            left = elapsed * (1 / fraction - 1)
            duration = f"{left:.0f} s" if left < 90 else f"{left / 60:.0f} min"
            message += f", about {duration} left"
        self.say(message)

    def hide_progress(self) -> None:
        self._running.visible = False
