"""One panel with the other widgets in the order of the work."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QPushButton, QScrollArea, QVBoxLayout, QWidget

from retinal_vessels.plugin.stage import Stage

STAGES = {
    "Open": "open:OpenWidget",
    "Preprocess": "preprocess:PreprocessWidget",
    "Gabor features": "gabor:GaborWidget",
    "Segment": "segment:SegmentWidget",
    "FCM clustering": "fcm:FcmWidget",
    "Train classifier": "train:TrainWidget",
    "Accept and export": "export:ExportWidget",
    "Evaluate": "evaluate:EvaluateWidget",
    "Measure": "measure:MeasureWidget",
    "Batch": "batch:BatchWidget",
}
_ALWAYS_OPEN = "Open"


class WorkflowWidget(QScrollArea):
    """Below Open, one stage is unfolded at a time. Each is built when it is first unfolded."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(widgetResizable=True, minimumWidth=340)
        self._viewer = napari_viewer
        self._stages: dict[str, Stage] = {}
        self._titles: dict[str, QPushButton] = {}
        content = QWidget()
        self._column = QVBoxLayout(content)
        self._column.setContentsMargins(2, 2, 2, 2)
        self._column.setSpacing(2)
        for name in STAGES:
            title = self._titles[name] = QPushButton(f"▸ {name}", checkable=True)
            title.setToolTip(f"Show or hide: {name}.")
            title.setStyleSheet("text-align: left; padding: 3px 6px")
            title.toggled.connect(partial(self._on_toggled, name))
            self._column.addWidget(title)
        self._column.addStretch(1)
        self.setWidget(content)
        self.stage(_ALWAYS_OPEN)
        self.stage("Segment")

    def stage(self, name: str) -> Any:
        """Unfold a stage, and return its widget."""
        self._titles[name].setChecked(True)
        return self._stages[name]

    def sizeHint(self) -> QSize:
        return QSize(360, 600)

    def _on_toggled(self, name: str, unfolded: bool) -> None:
        title = self._titles[name]
        title.setText(f"{'▾' if unfolded else '▸'} {name}")
        if name not in self._stages:
            stage = self._stages[name] = resolve_name(f"{__package__}.{STAGES[name]}")(self._viewer)
            stage.margins = (4, 2, 4, 2)
            if name != _ALWAYS_OPEN:
                stage.chooser.visible = False
            self._column.insertWidget(self._column.indexOf(title) + 1, stage.native)
        self._stages[name].native.setVisible(unfolded)
        if unfolded and name != _ALWAYS_OPEN:
            for other in self._titles.keys() - {name, _ALWAYS_OPEN}:
                self._titles[other].setChecked(False)
