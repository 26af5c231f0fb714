"""One panel with the other widgets in the order of the work."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

from napari import Viewer
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QButtonGroup, QGridLayout, QPushButton, QVBoxLayout, QWidget

from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.open import OpenWidget

STAGES = {
    "Preprocess": "preprocess:PreprocessWidget",
    "Gabor features": "gabor:GaborWidget",
    "FCM clustering": "fcm:FcmWidget",
    "Segment": "segment:SegmentWidget",
    "Train classifier": "train:TrainWidget",
    "Evaluate": "evaluate:EvaluateWidget",
    "Measure": "measure:MeasureWidget",
    "Batch": "batch:BatchWidget",
    "Review": "review:ReviewWidget",
    "Accept and export": "export:ExportWidget",
}
_COLUMNS = 3
_TITLE_STYLE = "QPushButton { padding: 2px } QPushButton:checked { font-weight: bold }"


class WorkflowWidget(QWidget):
    """Open stays at the top, above one other stage. Each is built when it is first chosen."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(minimumWidth=340)
        self._viewer = napari_viewer
        self._stages: dict[str, Stage] = {"Open": OpenWidget(napari_viewer, review=False)}
        self._titles: dict[str, QPushButton] = {}
        group, grid = QButtonGroup(self), QGridLayout(spacing=2)
        for index, name in enumerate(STAGES):
            title = self._titles[name] = QPushButton(name, checkable=True, styleSheet=_TITLE_STYLE)
            title.setToolTip(f"Show the controls of {name}.")
            title.toggled.connect(partial(self._on_toggled, name))
            group.addButton(title)
            span = -1 if index == len(STAGES) - 1 else 1
            grid.addWidget(title, *divmod(index, _COLUMNS), 1, span)
        self._stages["Open"].margins = (0, 0, 0, 0)
        self._column = QVBoxLayout(self, spacing=4)
        self._column.setContentsMargins(4, 2, 4, 0)
        self._column.addWidget(self._stages["Open"].native)
        self._column.addLayout(grid)
        self.stage("Review")  # whose keys work whichever stage is shown
        if not (link := self._stages["Open"].link).session.results:
            self.stage("Segment")
        link.study_opened.connect(self._titles["Review"].click)

    def stage(self, name: str) -> Any:
        """Show a stage, and return its widget."""
        if name in self._titles:
            self._titles[name].setChecked(True)
        return self._stages[name]

    def sizeHint(self) -> QSize:
        return QSize(370, 620)

    def _on_toggled(self, name: str, chosen: bool) -> None:
        if name not in self._stages:
            stage = self._stages[name] = resolve_name(f"{__package__}.{STAGES[name]}")(self._viewer)
            stage.margins, stage.chooser.visible = (0, 4, 0, 0), False
            self._column.addWidget(stage.native, 1)
        self._stages[name].native.setVisible(chosen)
        if not chosen:
            self._stages[name].leave()
