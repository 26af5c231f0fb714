"""What joins a viewer to its session: the list of eyes, and showing one after another."""

import atexit
import math
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from threading import Thread
from typing import Any, ClassVar

from napari import Viewer
from napari.utils.events import Event
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QApplication

from retinal_vessels.errors import InputError
from retinal_vessels.plugin import opening
from retinal_vessels.plugin.grading import Grading
from retinal_vessels.plugin.layers import browser, private, syncing
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.garbage import Freezer
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.groups import Groups, Target
from retinal_vessels.plugin.layers.styles import warm_up
from retinal_vessels.plugin.layers.zone import zoom_to_zone
from retinal_vessels.plugin.listing import Listing
from retinal_vessels.plugin.memory import release_freed_memory
from retinal_vessels.plugin.open_study import OpenStudy
from retinal_vessels.plugin.session import Session
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.model import Model

_POLL_MS = 10
_HUGE_PIXELS = 16_000_000
_CHECK_SECONDS = 1.0  # between checks for edits that send no event, such as a hidden layer's undo


class Link(Groups):
    """Lives as long as the viewer's window, so closing a widget loses nothing."""

    study_opened = Signal()
    _links: ClassVar[dict[int, "Link"]] = {}

    @classmethod
    def of(cls, viewer: Viewer) -> "Link":
        viewer = private.unwrapped(viewer)
        if id(viewer) not in cls._links:
            cls._links[id(viewer)] = cls(viewer)
        return cls._links[id(viewer)]

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.grading = Grading()
        self.shows_zone = False  # in place of the whole eye, after each step
        self.listing = Listing()
        self.error = ""  # why saving fails, while it does
        self.unreadable: dict[str, str] = {}  # why the eye that is shown cannot be read
        self.wanted: str | None = None  # the eye that is being loaded
        self.features = Features()  # those that Preprocess and Gabor features show
        self.clustering: Model[Any] | None = None  # the model that FCM clustering ran last
        self.jobs: list[Sized] = []  # every widget's queue of work
        self._wants_first = False  # of a batch's eyes, which are not listed yet
        self._steps: deque[Iterator[None]] = deque()
        self._loads: dict[str, Future[opening.Loaded]] = {}
        self._loader = ThreadPoolExecutor(1)
        self._sync_at = 0.0
        self._freezer = Freezer(viewer.layers)
        self.sync_needed.connect(self._sync_soon)
        self._timer = QTimer(self, interval=_POLL_MS, timeout=self._poll)
        self._timer.start()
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
        return any([self.wanted, self._steps, *self.jobs, *(g.missing for g in self.groups)])

    @property
    def position(self) -> str | None:
        """The eye that the list is at, which may still be loading."""
        return self.wanted or (target.eye_id if (target := self.target) else None)

    def sync(self) -> None:
        super().sync()
        self._sync_at = time.monotonic() + _CHECK_SECONDS
        if self.listing.rows is not self.session.listed.rows:
            self.listing = self.listing.following(self.session.listed.rows)
            self.notify()
        group = self._browsed
        if group and not self.wanted and browser.photograph_was_replaced(self.session, group):
            self._load(group.eyes[None], afresh=True)

    def run_steps(self, steps: Iterator[None]) -> None:
        """Take a step in each turn of the event loop. No eye comes or goes until the last."""
        self._steps.append(steps)

    def go_to(self, eye_id: str) -> None:
        """Show an eye of the list, as soon as it is read."""
        self._wants_first = False
        for group in self.groups:
            planes = [plane for plane, its_eye in group.eyes.items() if its_eye == eye_id]
            if planes and group.image in self.viewer.layers:
                self.wanted, self.viewer.layers.selection.active = None, group.image
                if planes[0] is not None:
                    self.viewer.dims.set_current_step(-3, planes[0])
                self.choose(group)
                return
        self._load(eye_id)
        self._poll()

    def step(self, by: int) -> bool:
        """Show the eye after (1) or before (-1) this one, and say whether there is one."""
        if eye_id := self.listing.beside(self.position, by):
            self.go_to(eye_id)
        return bool(eye_id)

    def list_study(self, results: OpenStudy | None, first: str | None = None) -> None:
        """List a results folder's eyes, or else the loose photographs, and show the `first`."""
        self.sync()
        last, session = self.session.results, self.session
        if last and last is not results:
            self._detach_browsed()
            Thread(target=last.close).start()
        session.results, self.wanted = results, None
        self.listing = Listing(grading=self.grading).arranged(rows=session.listed.rows)
        if results:
            session.note_strokes(results)
            self.study_opened.emit()
        self._wants_first = not len(self.listing.order)
        if not self._wants_first:
            self.go_to(first or self.listing.id_at(0))
        elif self._browsed and not self._browsed.eyes:
            self._close_browsed()
        self.notify()

    def forget_eye(self, target: Target, following: str | None) -> None:
        """Stop showing an eye that has been removed."""
        if not target.group.browsed:
            self._bind(target.group)
        elif following:
            self.go_to(following)
        else:
            self._close_browsed()
        self.sync()

    def switch(self, session: Session, first: str | None) -> Session:
        """Work in another session, from its `first` eye, and return the last session."""
        self.sync()
        self._detach_browsed()
        for group in [group for group in self.groups if not group.browsed]:
            group.remove(*ADAPTERS, "probability", "uncertainty", "new result", "feature")
            group.forget_eyes()
        last, self.session, self.listing = self.session, session, Listing()
        if isinstance(features := session.training.changes.get("features"), Mapping):
            self.features = Features.from_dict(features)
        self.list_study(None, first)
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
            self._loader.shutdown(cancel_futures=True)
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

    @property
    def _browsed(self) -> Group | None:
        return next((group for group in self.groups if group.browsed), None)

    def _detach_browsed(self) -> None:
        """Keep the layers for the next study's first eye, and let nothing edit them until then."""
        self.wanted = None
        self._load_only()
        if group := self._browsed:
            group.forget_eyes()
            for layer in group.layers.values():
                layer.editable = False

    def _close_browsed(self) -> None:
        self._detach_browsed()
        if group := self._browsed:
            self.groups.remove(group)
            self.run_steps(group.remove_in_steps(list(group.layers), with_image=True))

    def _sync_soon(self) -> None:
        self._sync_at = 0
        self._timer.setInterval(0)

    def _poll(self) -> None:
        """Do what is due. Whatever adds or removes a layer takes a turn of its own."""
        self._timer.setInterval(_POLL_MS)
        if not self.is_open or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            return  # a stroke must end on the picture that it began on
        self._freezer.freeze()
        if self._steps:
            if next(self._steps[0], "finished"):
                self._steps.popleft()
            return
        session = self.session
        changed = any(study.has_changed for study in session.studies)
        new_rows = self.listing.rows is not session.listed.rows
        if changed or new_rows or time.monotonic() > self._sync_at:
            self.sync()
        if self._wants_first and len(self.listing.order):
            self.go_to(self.listing.id_at(0))
        elif self.wanted and self._loads[self.wanted].done():
            try:
                self._show(self._loads[self.wanted].result())
            except Exception as error:
                self.wanted = None
                if not isinstance(error, InputError):  # which says that the eye has been removed
                    raise
        elif group := next((group for group in self.groups if group.missing), None):
            syncing.layer_for(session, group, min(group.missing, key=list(ADAPTERS).index))
        if (problem := " ".join(study.error for study in session.studies).strip()) != self.error:
            self.error = problem
            self.notify()

    def _load(self, eye_id: str, *, afresh: bool = False) -> None:
        if afresh:
            self._loads.pop(eye_id, None)
        self.wanted = eye_id
        self._load_only(eye_id, *(at for at in self._neighbours(eye_id) if at in self._loads))
        self.notify()

    def _neighbours(self, eye_id: str) -> list[str | None]:
        """Return the eyes to hold ready: the next, and the last unless photographs are huge."""
        group = self._browsed
        is_huge = group and math.prod(group.shape) > _HUGE_PIXELS
        return [self.listing.beside(eye_id, by) for by in ((1,) if is_huge else (1, -1))]

    def _load_only(self, *eye_ids: str | None) -> None:
        """Read these eyes in the background, and let go of any others."""

        def load(eye_id: str) -> opening.Loaded:
            release_freed_memory()
            loaded = opening.load(session, eye_id)
            record = session.eye(eye_id).record
            if self.grading.masked:
                loaded = browser.masked(loaded, session.eye(eye_id))
            warm_up(*(role for role, one in ADAPTERS.items() if record[one.finding].value))
            return loaded

        session = self.session
        for eye_id in self._loads.keys() - set(eye_ids):
            self._loads.pop(eye_id).cancel()
        for eye_id in filter(None, eye_ids):
            if eye_id not in self._loads:
                self._loads[eye_id] = self._loader.submit(load, eye_id)

    def _show(self, loaded: opening.Loaded) -> None:
        self.sync()
        if loaded.is_outdated(self.session):
            self._load(loaded.eye_id, afresh=True)
            return
        if (group := self._browsed) is None:
            self.groups.append(group := browser.new_group(self.viewer))
        if unneeded := browser.unneeded_roles(self.session, group, loaded):
            self.run_steps(group.remove_in_steps(unneeded))
            return
        browser.show_eye(self.session, group, loaded, masked=self.grading.masked)
        if self.shows_zone and (disc := self.session.eye(loaded.eye_id).disc):
            zoom_to_zone(group, disc)
        if loaded.labels.keys() - group.layers.keys():
            self.run_steps(browser.add_labels(group, loaded))
        self.wanted = self.session.new_result = None
        self.unreadable = {loaded.eye_id: loaded.problem}
        self._load_only(loaded.eye_id, *self._neighbours(loaded.eye_id))
        self.choose(group)
