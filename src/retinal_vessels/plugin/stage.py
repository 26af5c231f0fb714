"""What every widget has: the choice of photograph, buttons that explain themselves, and a job."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from magicgui.widgets import Container, PushButton, Widget
from napari import Viewer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QSizePolicy, QWidget

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Floats
from retinal_vessels.findings.values import Value
from retinal_vessels.plugin.controls import (
    Choice,
    Room,
    Scrolling,
    align_labels,
    column,
    pass_on_scrolling,
)
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.layers.groups import NO_PHOTOGRAPH, Target
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.layers.styles import COVERS
from retinal_vessels.plugin.layers.syncing import layer_for
from retinal_vessels.plugin.live import DeferredProbability
from retinal_vessels.plugin.session import Request, Session
from retinal_vessels.progress import Progress

_PAUSE = 0.4  # seconds
_RESULTS_HEIGHT, _LEAST_RESULTS = 190, 150  # pixels
WhyNot = Callable[[], str]  # says why a button cannot work, or nothing if it can


class Stage(Container[Any]):
    """The base of the widgets. A subclass makes its controls and passes them to `lay_out`."""

    needs_photograph = True
    is_for_masked = False  # whether it shows no names and no numbers to a masked grader

    def __init__(self, napari_viewer: Viewer, status_lines: int = 3) -> None:
        super().__init__(labels=False)
        self.link = Link.of(napari_viewer)
        self.viewer = self.link.viewer
        self.job = JobBar(self.link.jobs, status_lines)
        self._deferred = self.side_job()
        self.photograph = Choice(
            "photograph",
            lambda _: [(group.image.name, group.image) for group in self.link.groups],
            "The image layer to work on.",
        )
        self.chooser = column(self.photograph, labels=True)
        self._status_key: object = None  # the photograph that the status speaks of
        self._refusals = len(self.link.refusals)  # that have been said, or are not ours to say
        self._buttons: list[tuple[PushButton, str, tuple[WhyNot, ...]]] = []
        self.photograph.picked.connect(self._choose_photograph)
        # Otherwise napari adds a stretch below it, which takes more with every dock that is opened.
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        # A child timer merges bursts of changes, and is disconnected when the widget is closed.
        self.refresh_soon = QTimer(self.native, singleShot=True, timeout=self._refresh_if_open)
        self.link.changed.connect(self.refresh_soon.start)
        self.job.idle.connect(lambda: self.refresh_soon.start())

    @property
    def session(self) -> Session:
        return self.link.session

    @property
    def eye(self) -> Analysis | None:
        """The eye being worked on, if anything has been done with it yet."""
        target = self.link.target
        return self.session.eye(target.eye_id) if target and target.eye_id else None

    def lay_out(
        self, *controls: Widget, pinned: Widget | None = None, results: QWidget | None = None
    ) -> None:
        """Only the `controls` scroll. What is `pinned` stays in view, however low the dock is.

        Tables and plots, the `results`, take the room that is left.
        """
        content = column(self.chooser, *controls)
        self.extend([self.job] if pinned is None else [pinned, self.job])
        self.margins = (6, 2, 6, 2)
        content.changed.connect(lambda: self.changed.emit(self))
        layout = self.native.layout()
        layout.setSpacing(4)
        self.scrolling = Scrolling(content)
        layout.insertWidget(0, self.scrolling)
        self.scrolling.verticalScrollBar().actionTriggered.connect(lambda _: self.claim_room())
        self.results_room = Room(0 if results is None else _RESULTS_HEIGHT)
        self.results_room.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        layout.addWidget(self.results_room)
        if results is not None:
            results.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            self.results_room.layout().addWidget(results)
        pass_on_scrolling(self.native)
        QTimer(self.native, singleShot=True, timeout=self.claim_room).start()  # once it is docked
        align_labels(self.native)
        self.refresh()

    def embed(self) -> None:
        """Leave out what the Open widget above it shows."""
        self.margins, self.chooser.visible = (0, 2, 0, 0), False
        if self.results_room.sizeHint().height():
            self.show_results(True)

    def show_results(self, wanted: bool) -> None:
        """Keep room for the results, even if the controls must then scroll, or give it up."""
        self.results_room.ask_for(*((_RESULTS_HEIGHT, _LEAST_RESULTS) if wanted else (0, 0)))

    def claim_room(self) -> None:
        """Take the height that the controls need from the other docks, which then scroll."""
        dock, lacking = self.native.parent(), self.native.sizeHint().height() - self.native.height()
        if isinstance(dock, QDockWidget) and not dock.isFloating() and lacking > 0:
            dock.parent().resizeDocks([dock], [dock.height() + lacking], Qt.Orientation.Vertical)

    def side_job(self) -> JobBar:
        """Return a second queue of work, whose messages go to this widget's status."""
        job = JobBar(self.link.jobs, status_bar=self.job)
        job.native.setParent(self.native)
        job.native.hide()
        return job

    def button(
        self, text: str, tooltip: str, action: Callable[[], object], *reasons: WhyNot
    ) -> PushButton:
        """Return a button that is disabled, and says why, while any of `reasons` gives one."""

        def clicked() -> None:
            with self.job.reporting():
                action()

        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(clicked)
        self._buttons.append((button, tooltip, reasons))
        return button

    def press(self, button: PushButton) -> None:
        """Act on a key as on its button, which may not have heard of the last edit yet."""
        self.link.sync()
        self.refresh()
        button.native.click()

    def leave(self) -> None:
        """The workflow panel has gone on to another stage."""

    def refresh(self) -> None:
        """Bring the controls up to date with the session."""
        if self.link.grading.masked and not self.is_for_masked:
            self.native.setEnabled(False)
            self.job.say("This window is masked, so only Review works in it.")
            return
        self.photograph.reset_choices()
        if self.link.grading.masked and self.eye:
            self.job.secret = self.eye.file
        if target := self.link.target:
            self.photograph.display(target.group.image)
        if self.needs_photograph and self._status_key != (key := target and target.key):
            self._status_key = key
            if not self.job.busy or self.job.status.value == NO_PHOTOGRAPH:
                self.job.say("")
        if len(self.link.refusals) > self._refusals:
            self._refusals = len(self.link.refusals)
            self.job.say(self.link.refusals[-1])
        for button, tooltip, reasons in self._buttons:
            lacking = next(filter(None, (why_not() for why_not in reasons)), "")
            button.enabled, button.tooltip = not lacking, lacking or tooltip
        if self.needs_photograph and not target and not self.job.status.value:
            self.job.say(NO_PHOTOGRAPH)

    def why_no_photograph(self) -> str:
        return "" if self.link.target else NO_PHOTOGRAPH

    def why_no_vessels(self) -> str:
        eye = self.eye
        return "" if eye and eye.record["vessels"].value else "Segment the photograph first."

    def show_result(self, target: Target, request: Request, found: Analysis) -> Iterator[None]:
        """Give the session a model's result and show it, unless a newer one has come."""
        self.link.sync()
        if not self.session.answer(request, found):
            return
        self.link.sync()
        if not target.is_open:
            return
        group, predicted = target.group, found.record["vessels"].predicted
        probability = found.record["probability"].value
        assert predicted and probability
        mask = predicted.get()
        if self.session.new_result:
            group.put("new result", mask, target.plane)
        else:
            group.remove("new result")
            layer_for(self.session, group, "vessels")
        group.hide(*COVERS)
        group.reveal("new result" if self.session.new_result else "vessels")
        yield
        self._show_probability(target, probability)
        remarks, share = found.get("remarks"), np.count_nonzero(mask) / np.count_nonzero(found.fov)
        if remarks["problem"]:
            self.job.warn(remarks["problem"])
        elif self.session.new_result:
            self.job.say(
                "This result is shown in white. The mask that you corrected or accepted still "
                "counts: revert or withdraw it under Review to use a new one."
            )
        else:
            self.job.say(f"{share:.1%} of the field of view is vessel. {remarks['doubt']}")

    def _show_probability(self, target: Target, probability: Value) -> None:
        """Fill the layer. If that is slow and nobody sees it, wait for a pause in the painting."""
        layer = target.group.layers.get("probability")

        def put(data: Floats) -> None:
            if target.is_open:
                target.group.put("probability", data, target.plane)

        def work(progress: Progress) -> Floats:
            time.sleep(0 if layer is not None and layer.visible else _PAUSE)
            progress(0, "")  # which ends the job if a newer one has come
            return probability.get()

        self._deferred.drop()
        if isinstance(probability, DeferredProbability):
            self._deferred.start(work, put, quiet=True)
        else:
            put(probability.get())

    def _choose_photograph(self) -> None:
        for group in self.link.groups:
            if group.image is self.photograph.value:
                self.link.bring_forward(group)

    def _refresh_if_open(self) -> None:
        if self.link.is_open:
            self.refresh()
