"""One panel with the other widgets in the order of the work."""

from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from napari import Viewer
from qtpy.QtCore import QSize
from qtpy.QtWidgets import (
    QButtonGroup,
    QHBoxLayout,
    QPushButton,
    QSizePolicy,
    QTabBar,
    QVBoxLayout,
    QWidget,
)

from retinal_vessels.plugin.controls.fields import CHECKED_STYLE
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.plugin.widgets.open.widget import OpenWidget

ONE, STUDY = PAGES = "One photograph", "A study"


class Place(NamedTuple):
    """Where a stage's class is, and the `title` of its button on a `line` of a `page`."""

    location: str
    title: str
    page: str
    line: int = 0


STAGES = {
    "Preprocess": Place("preprocess:PreprocessWidget", "1 Preprocess", ONE),
    "Gabor features": Place("gabor:GaborWidget", "2 Gabor", ONE),
    "Train classifier": Place("train.widget:TrainWidget", "3 Train", ONE),
    "FCM clustering": Place("fcm:FcmWidget", "4 FCM", ONE),
    "Evaluate": Place("evaluate:EvaluateWidget", "5 Evaluate", ONE),
    "Segment": Place("segment:SegmentWidget", "Segment with a ready model", ONE, 1),
    "Measure": Place("measure.widget:MeasureWidget", "Measure", ONE, 1),
    "Review": Place("review.widget:ReviewWidget", "Review", STUDY),
    "Visits": Place("visits.widget:VisitsWidget", "Visits", STUDY),
}
_TITLE_STYLE = f"QPushButton {{ padding: 3px }} {CHECKED_STYLE}"


class WorkflowWidget(QWidget):
    """Open stays at the top, above one other stage. Each is built when it is first chosen."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(minimumWidth=340)
        # Otherwise napari adds a stretch below it, which takes more with every dock that is opened.
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._viewer, self._browser = napari_viewer, OpenWidget(napari_viewer, alone=False)
        self._browser.margins = (0, 0, 0, 0)
        self._browser.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self._stages: dict[str, Stage] = {"Open": self._browser}
        self._titles: dict[str, QPushButton] = {}
        self._last_on = {place.page: name for name, place in reversed(STAGES.items())}
        self._pages = QTabBar(toolTip="Work on the photograph that is shown, or on a whole study.")
        self._pages.setDrawBase(False)
        for page in PAGES:
            self._pages.addTab(page)
        self._column = QVBoxLayout(self, spacing=3)
        self._column.setContentsMargins(4, 2, 4, 0)
        self._column.addWidget(self._browser.native)
        self._column.addWidget(self._pages)
        self._column.addWidget(self._browser.batch_fold.native)
        self._add_titles()
        self._pages.currentChanged.connect(lambda index: self.stage(self._last_on[PAGES[index]]))
        self.stage("Review")  # whose keys work whichever stage is shown
        if not self._browser.session.results:
            self.stage("Preprocess")
        self._browser.link.study_opened.connect(self._titles["Review"].click)

    def stage(self, name: str) -> Any:
        """Show a stage, and return its widget."""
        if name in self._titles:
            self._titles[name].setChecked(True)
        return self._stages[name]

    def sizeHint(self) -> QSize:
        return QSize(370, 620)

    def _add_titles(self) -> None:
        group, lines = QButtonGroup(self), dict[tuple[str, int], QHBoxLayout]()
        for name, place in STAGES.items():
            if (place.page, place.line) not in lines:
                lines[place.page, place.line] = QHBoxLayout(spacing=2)
                self._column.addLayout(lines[place.page, place.line])
            title = QPushButton(place.title, checkable=True, styleSheet=_TITLE_STYLE)
            title.setToolTip(f"Show the controls of {name}.")
            title.toggled.connect(partial(self._on_toggled, name))
            group.addButton(title)
            lines[place.page, place.line].addWidget(title)
            self._titles[name] = title

    def _on_toggled(self, name: str, chosen: bool) -> None:
        if name not in self._stages:
            stage = resolve_name(f"{__package__}.{STAGES[name].location}")(self._viewer)
            stage.embed()
            self._stages[name] = stage
            self._column.addWidget(stage.native)
        self._stages[name].native.setVisible(chosen)
        if chosen:
            self._last_on[STAGES[name].page] = name
            self._show_page(STAGES[name].page)
        else:
            self._stages[name].leave()

    def _show_page(self, page: str) -> None:
        self._pages.setCurrentIndex(PAGES.index(page))
        self._browser.batch_fold.visible = page == STUDY
        on_page = [name for name, place in STAGES.items() if place.page == page]
        for name, title in self._titles.items():
            title.setVisible(name in on_page and len(on_page) > 1)
