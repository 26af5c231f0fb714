"""Small controls that the widgets are built from."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from magicgui.widgets import CheckBox, ComboBox, Container, FloatSlider, Label, LineEdit, Widget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFileDialog, QSizePolicy, QTableWidget, QTableWidgetItem

from retinal_vessels.errors import InputError
from retinal_vessels.segmentation import THRESHOLD
from retinal_vessels.settings import Settings


class Text(Label):
    """Wrapped text that is never read as HTML."""

    def __init__(self, value: str = "") -> None:
        super().__init__(value=value)
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


def column(*widgets: Widget, labels: bool = False) -> Container[Any]:
    container: Container[Any] = Container(widgets=widgets, labels=labels)
    container.margins = (0, 0, 0, 0)
    return container


def row(*widgets: Widget) -> Container[Any]:
    container: Container[Any] = Container(widgets=widgets, layout="horizontal", labels=False)
    container.margins = (0, 0, 0, 0)
    return container


def choice(label: str, choices: Any, tooltip: str) -> ComboBox:
    """Return a drop-down list that long names do not widen."""
    box = ComboBox(label=label, choices=choices, tooltip=tooltip)
    box.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.native.setMinimumContentsLength(8)
    return box


def threshold_slider() -> FloatSlider:
    slider = FloatSlider(label="threshold", value=THRESHOLD, min=0.01, max=0.99, step=0.01)
    slider.native.setToolTip("The probability from which a pixel is vessel. Lower it to find more.")
    return slider


def native(widget: Any) -> Container[Any]:
    """Wrap a Qt widget so that a container can hold it."""
    container = column()
    container.native.layout().addWidget(widget)
    return container


def fold(title: str, *widgets: Widget) -> Container[Any]:
    """Return widgets that stay hidden until their title is ticked."""
    toggle = CheckBox(text=title, tooltip="Show or hide these controls.")
    content = column(*widgets)
    container = column(toggle, content)
    content.visible = False
    toggle.changed.connect(lambda shown: setattr(content, "visible", shown))
    return container


def ask_path(title: str, kind: Literal["open", "save", "folder"], pattern: str = "") -> Path | None:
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


class Table(QTableWidget):
    """Read-only rows of plain text."""

    def __init__(self, tooltip: str, height: int) -> None:
        super().__init__(toolTip=tooltip, minimumHeight=height, visible=False)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        self.horizontalHeader().setStretchLastSection(True)
        self.horizontalHeader().setResizeContentsPrecision(30)

    def fill(self, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        self.blockSignals(True)
        self.clear()
        self.setColumnCount(len(header))
        self.setRowCount(len(rows))
        self.setHorizontalHeaderLabels(header)
        for y, cells in enumerate(rows):
            for x, cell in enumerate(cells):
                self.setItem(y, x, QTableWidgetItem(_text(cell)))
        self.resizeColumnsToContents()
        self.blockSignals(False)
        self.setVisible(bool(rows))


class SettingsForm(Container[Any]):
    """A control for each field of a settings object, with the field's help as its tooltip."""

    def __init__(self, settings: Settings, hidden: Collection[str] = ()) -> None:
        super().__init__()
        self.margins = (0, 0, 0, 0)
        self._hidden = hidden
        self.load(settings)

    def load(self, settings: Settings) -> None:
        self._loaded = settings
        with self.changed.blocked():
            self.clear()
            for spec in fields(settings):
                if spec.name not in self._hidden:
                    control = _control(settings.types()[spec.name], getattr(settings, spec.name))
                    control.name, control.tooltip = f"{spec.name}_", settings.help(spec.name)
                    control.label = spec.name.replace("_", " ")
                    self.append(control)

    def read(self) -> Any:
        """Return the settings as they are filled in."""
        values = {control.name.removesuffix("_"): control.value for control in self}
        kinds = self._loaded.types()
        return self._loaded.changed(**{n: _parse(n, v, kinds[n]) for n, v in values.items()})


def _control(kind: Any, value: Any) -> Any:
    if get_origin(kind) is Literal:
        return ComboBox(choices=get_args(kind), value=value)
    if kind is bool:
        return CheckBox(value=value)
    numbers = value if isinstance(value, tuple) else () if value is None else (value,)
    control = LineEdit(value=value if kind is str else " ".join(f"{n:.12g}" for n in numbers))
    control.native.setPlaceholderText("automatic")
    control.min_width = 60
    return control


def _parse(name: str, value: Any, kind: Any) -> Any:
    if get_origin(kind) is Literal or kind in (bool, str):
        return value
    try:
        numbers = [float(word.rstrip(",").replace(",", ".")) for word in value.split()]
    except ValueError:
        raise InputError(f"{name} must be a number, not {value!r}.") from None
    whole = [int(number) if number.is_integer() else number for number in numbers]
    return whole if get_origin(kind) is tuple or len(whole) > 1 else next(iter(whole), None)


def _text(cell: Any) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
