"""Text, lists, sliders and file dialogs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from magicgui.widgets import ComboBox, FloatSlider, Label
from psygnal import Signal
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFileDialog, QSizePolicy

from retinal_vessels.vessels.segmentation import THRESHOLD

PathKind = Literal["open", "save", "folder"]
CHECKED_STYLE = "QPushButton:checked { background: #0a6ebd; color: white }"  # in either theme


class Text(Label):
    """Wrapped text that is never read as HTML."""

    def __init__(self, value: str = "") -> None:
        super().__init__(value=value)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


class Choice(ComboBox):
    """A drop-down list that long names do not widen.

    It emits `picked` when the user or a script chooses, and not when it only follows the session.
    """

    picked = Signal()

    def __init__(self, label: str, choices: Any, tooltip: str) -> None:
        super().__init__(label=label, choices=choices, tooltip=tooltip)
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setMinimumContentsLength(8)
        self.native.activated.connect(lambda _: self.picked.emit())

    @property
    def value(self) -> Any:
        return super().value

    @value.setter
    def value(self, value: Any) -> None:
        self.display(value)
        self.picked.emit()

    def display(self, value: Any) -> None:
        if value not in self.choices:  # such as a layer that was added a moment ago
            self.reset_choices()
        ComboBox.value.fset(self, value)  # type: ignore[attr-defined]


def threshold_slider() -> FloatSlider:
    slider = FloatSlider(label="threshold", value=THRESHOLD, min=0.01, max=0.99, step=0.01)
    slider.native.setToolTip("The probability from which a pixel is vessel. Lower it to find more.")
    return slider


def ask_path(title: str, kind: PathKind, pattern: str = "") -> Path | None:
    """Ask for a path. A file to save gets the pattern's suffix, and is not replaced unasked."""
    dialog = QFileDialog(None, title, filter=pattern)
    if kind == "folder":
        dialog.setFileMode(QFileDialog.FileMode.Directory)
    elif kind == "open":
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(pattern.removeprefix("*."))
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def asking(
    action: Callable[[Path], object], title: str, kind: PathKind, pattern: str = ""
) -> Callable[[], None]:
    """Return what a button does that asks for a path, and then acts on it."""

    def ask() -> None:
        if path := ask_path(title, kind, pattern):
            action(path)

    return ask
