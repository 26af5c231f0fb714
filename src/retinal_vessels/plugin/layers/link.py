"""What joins a viewer to its session for as long as the window lives."""

import atexit
import time
from collections.abc import Mapping, Sized
from contextlib import suppress
from threading import Thread
from typing import Any, ClassVar

from napari import Viewer
from napari.utils.events import Event
from qtpy.QtCore import QEvent, QObject, Qt, Signal
from qtpy.QtWidgets import QApplication

from retinal_vessels.plugin.layers import private, syncing
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.browser import Browser
from retinal_vessels.plugin.layers.garbage import Freezer
from retinal_vessels.plugin.layers.groups import Groups
from retinal_vessels.plugin.layers.input import Keys
from retinal_vessels.plugin.session.memory import share_heaps
from retinal_vessels.plugin.session.open_study import OpenStudy
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.model import Model

_POLL_MS = 10
_CHECK_SECONDS = 1.0  # between checks for edits that send no event, such as a hidden layer's undo


class Link(Groups):
    """Holds what the widgets share, so that closing one loses nothing."""

    study_opened = Signal()
    _links: ClassVar[dict[int, "Link"]] = {}

    @classmethod
    def of(cls, viewer: Viewer) -> "Link":
        viewer = private.unwrapped(viewer)
        if id(viewer) not in cls._links:
            cls._links[id(viewer)] = cls(viewer)
        return cls._links[id(viewer)]

    def __init__(self, viewer: Viewer) -> None:
        share_heaps()
        super().__init__(viewer)
        self.browser, self.keys = Browser(self), Keys(viewer)
        self.error = ""  # why saving fails, while it does
        self.features = Features()  # those that Preprocess and Gabor features show
        self.clustering: Model[Any] | None = None  # the model that FCM clustering ran last
        self.jobs: list[Sized] = []  # every widget's queue of work
        self._freezer = Freezer(viewer.layers)
        self._timer.timeout.connect(self._poll)
        self._timer.start(_POLL_MS)
        QApplication.instance().aboutToQuit.connect(self.close)
        atexit.register(self.close)
        if window := self.parent():
            window.installEventFilter(self)

    @property
    def busy(self) -> bool:
        """Whether anything is still being loaded, computed or saved."""
        return self.working or any(study.busy for study in self.session.studies)

    @property
    def working(self) -> bool:
        """Whether a widget's job or an eye has still to reach the layers."""
        missing = (group.missing for group in self.groups)
        return any([self.browser.wanted, self.steps, *self.jobs, *missing])

    @property
    def is_masked(self) -> bool:
        return self.browser.grading.masked

    def sync(self) -> None:
        super().sync()
        self._sync_at = time.monotonic() + _CHECK_SECONDS
        self.browser.follow()

    def list_study(self, results: OpenStudy | None, first: str | None = None) -> None:
        """List a results folder's eyes, or else the loose photographs, and show the `first`."""
        self.sync()
        if (last := self.session.results) and last is not results:
            self.browser.detach()
            Thread(target=last.close).start()
        self.session.results = results
        self.browser.start(first)
        if results:
            self.session.note_strokes(results)
            self.study_opened.emit()

    def switch(self, session: Session, first: str | None) -> Session:
        """Work in another session, from its `first` eye, and return the last session."""
        self.sync()
        self.browser.detach()
        for group in [group for group in self.groups if not group.browsed]:
            group.remove(*ADAPTERS, "probability", "uncertainty", "new result", "feature")
            group.forget_eyes()
        last, self.session = self.session, session
        if isinstance(features := session.training.changes.get("features"), Mapping):
            self.features = Features.from_dict(features)
        self.browser.start(first)
        return last

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            del self._links[id(self.viewer)]
            atexit.unregister(self.close)
            self._freezer.end()
            with suppress(RuntimeError):  # Qt has gone already
                self._timer.stop()
            self._send_edits()
            self.groups = []
            self.browser.close()
            self.session.close()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.DeferredDelete:
            self.close()
        elif event.type() == QEvent.Type.Close:  # or the window itself could never be collected
            self._freezer.end()
        return False

    def _on_removing(self, event: Event) -> None:
        super()._on_removing(event)
        self._freezer.let_go(self.viewer.layers[event.index])

    def _poll(self) -> None:
        """Do what is due. Whatever adds or removes a layer takes a turn of its own."""
        self._timer.setInterval(_POLL_MS)
        if not self.is_open or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            return  # a stroke must end on the picture that it began on
        self._freezer.freeze()
        if self.steps:  # no eye comes or goes until the last
            if next(self.steps[0], "finished"):
                self.steps.popleft()
            return
        session = self.session
        changed = any(study.has_changed for study in session.studies)
        new_rows = self.browser.listing.rows is not session.listed.rows
        if changed or new_rows or time.monotonic() > self._sync_at:
            self.sync()
        lacking = [group for group in self.groups if group.missing]
        if not self.browser.poll() and lacking:
            lowest = min(lacking[0].missing, key=list(ADAPTERS).index)
            syncing.layer_for(session, lacking[0], lowest)
        problem = " ".join(study.error for study in session.studies).strip()
        if problem != self.error:
            self.error = problem
            self.notify()
