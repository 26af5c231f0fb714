"""What every widget has: the choice of photograph, buttons that explain themselves, and a job."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from magicgui.widgets import Container, PushButton, Widget
from napari import Viewer
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QDockWidget, QSizePolicy, QWidget

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.controls.layout import (
    Room,
    Scrolling,
    align_labels,
    column,
    pass_on_scrolling,
)
from retinal_vessels.plugin.controls.status import Status
from retinal_vessels.plugin.layers.groups import NO_PHOTOGRAPH
from retinal_vessels.plugin.layers.input import FocusGuard
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.plugin.stage.jobs import Jobs, background

_RESULTS_HEIGHT, _LEAST_RESULTS = 190, 150  # pixels
WhyNot = Callable[[], str]  # says why a button cannot work, or nothing if it can


class Stage(Container[Any]):
    """The base of the widgets. A subclass makes its controls and passes them to `lay_out`.

    Its `followers` are called at each `refresh`, after its own `follow`.
    """

    needs_photograph = True
    is_for_masked = False  # whether it shows no names and no numbers to a masked grader

    def __init__(self, napari_viewer: Viewer, status_lines: int = 3) -> None:
        super().__init__(labels=False)
        self.link = Link.of(napari_viewer)
        self.viewer = self.link.viewer
        self.status = Status(status_lines)
        self.job = self.side_job()
        self.job.take_bar()
        self.saving = self.side_job(in_order=True)  # so that no other work cancels a save
        self.followers: list[Callable[[], None]] = []
        self.photograph = Choice(
            "photograph",
            lambda _: [(group.image.name, group.image) for group in self.link.groups],
            "The image layer to work on.",
        )
        self.chooser = column(self.photograph, labels=True)
        self._status_key: object = None  # the photograph that the status speaks of
        self._refusals = len(self.link.refusals)  # that have been said, or are not ours to say
        self._buttons: list[tuple[PushButton, str, tuple[WhyNot, ...]]] = []
        FocusGuard(self.viewer, self.native)
        self.photograph.picked.connect(self._choose_photograph)
        # Otherwise napari adds a stretch below it, which takes more with every dock that is opened.
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        # A child timer merges bursts of changes, and is disconnected when the widget is closed.
        self.refresh_soon = QTimer(self.native, singleShot=True, timeout=self._refresh_if_open)
        self.link.changed.connect(self.refresh_soon.start)
        self.job.idle.connect(self.refresh_soon.start)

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
        self.extend([self.status] if pinned is None else [pinned, self.status])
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

    def side_job(self, *, in_order: bool = False, quiet: bool = False) -> Jobs:
        """Return another queue of work, whose messages go to this widget's status."""
        return Jobs(self.status, self.link.jobs, in_order=in_order, quiet=quiet)

    def write(self, path: Path, writer: Callable[..., object], *arguments: object) -> None:
        """Have `writer` save its `arguments` to a file in the background, and say when it has."""

        async def save() -> None:
            await background(writer, *arguments, path)
            self.status.say(f"Saved {path.name}.")

        self.saving.start(save())

    def button(
        self, text: str, tooltip: str, action: Callable[[], object], *reasons: WhyNot, key: str = ""
    ) -> PushButton:
        """Return a button that is disabled, and says why, while any of `reasons` gives one."""

        def clicked() -> None:
            with self.status.reporting():
                action()

        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(clicked)
        self._buttons.append((button, tooltip, reasons))
        if key:
            self.link.keys.bind(self.native, {key: partial(self.press, button)})
        return button

    def press(self, button: PushButton) -> None:
        """Act on a key as on its button, which may not have heard of the last edit yet."""
        self.link.sync()
        self.refresh()
        button.native.click()

    def leave(self) -> None:
        """The workflow panel has gone on to another stage."""

    def follow(self) -> None:
        """Bring a subclass's own controls up to date."""

    def refresh(self) -> None:
        """Bring the controls up to date with the session."""
        if self.link.is_masked and not self.is_for_masked:
            self.native.setEnabled(False)
            self.status.say("This window is masked, so only Review works in it.")
            return
        self.photograph.reset_choices()
        if self.link.is_masked and self.eye:
            self.status.secret = self.eye.file
        if target := self.link.target:
            self.photograph.display(target.group.image)
        if self.needs_photograph and self._status_key != (key := target and target.key):
            self._status_key = key
            if not self.job.busy or self.status.value == NO_PHOTOGRAPH:
                self.status.say("")
        if len(self.link.refusals) > self._refusals:
            self._refusals = len(self.link.refusals)
            self.status.say(self.link.refusals[-1])
        for follow in (self.follow, *self.followers):
            follow()
        for button, tooltip, reasons in self._buttons:
            lacking = next(filter(None, (why_not() for why_not in reasons)), "")
            button.enabled, button.tooltip = not lacking, lacking or tooltip
        if self.needs_photograph and not target and not self.status.value:
            self.status.say(NO_PHOTOGRAPH)

    def why_no_photograph(self) -> str:
        return "" if self.link.target else NO_PHOTOGRAPH

    def why_no_vessels(self) -> str:
        eye = self.eye
        return "" if eye and eye.record["vessels"].value else "Segment the photograph first."

    def _choose_photograph(self) -> None:
        for group in self.link.groups:
            if group.image is self.photograph.value:
                self.link.bring_forward(group)

    def _refresh_if_open(self) -> None:
        if self.link.is_open:
            self.refresh()


class Part:
    """A piece of a `stage`, which follows the session with it.

    Its coroutines run in the `job` that is given, or else in a quiet queue of its own.
    """

    def __init__(self, stage: Stage, job: Jobs | None = None) -> None:
        self.stage, self.link, self.status = stage, stage.link, stage.status
        self.job = job or stage.side_job(quiet=True)
        stage.followers.append(self.follow)

    def follow(self) -> None:
        """Bring the controls up to date."""
