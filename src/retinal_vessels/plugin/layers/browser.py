"""The list of eyes, and going from one to another."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.layers import showing, syncing
from retinal_vessels.plugin.layers.groups import Groups
from retinal_vessels.plugin.layers.zone import zoom_to_zone
from retinal_vessels.plugin.session import opening
from retinal_vessels.plugin.session.listing import Grading, Listing
from retinal_vessels.plugin.session.memory import decode_if_huge, is_huge


class Browser:
    """Reads the `wanted` eye and its neighbours in the background, and shows it at a `poll`."""

    def __init__(self, groups: Groups) -> None:
        self._groups, self._viewer = groups, groups.viewer
        self.grading, self.listing = Grading(), Listing()
        self.wanted: str | None = None
        self.shows_zone = False  # in place of the whole eye, after each step
        self.unreadable: dict[str, str] = {}  # why the eye that is shown cannot be read
        self._wants_first = False  # of a batch's eyes, which are not listed yet
        self._loads: dict[str, Future[opening.Loaded]] = {}
        self._loader = ThreadPoolExecutor(1)

    @property
    def position(self) -> str | None:
        """The eye that the list is at, which may still be loading."""
        return self.wanted or (target.eye_id if (target := self._groups.target) else None)

    def beside(self, by: int) -> str | None:
        """Return the eye after (1) or before (-1) this one."""
        return self.listing.beside(self.position, by)

    def step(self, by: int) -> bool:
        """Show that eye, and say whether there is one."""
        if eye_id := self.beside(by):
            self.go_to(eye_id)
        return bool(eye_id)

    def go_to(self, eye_id: str) -> None:
        """Show an eye of the list, as soon as it is read."""
        self._wants_first = False
        for group in self._groups.groups:
            planes = [plane for plane, its_eye in group.eyes.items() if its_eye == eye_id]
            if planes and group.image in self._viewer.layers:
                self.wanted, self._viewer.layers.selection.active = None, group.image
                if planes[0] is not None:
                    self._viewer.dims.set_current_step(-3, planes[0])
                self._groups.choose(group)
                return
        self._load(eye_id)
        self._groups.sync_soon()

    def arrange(self, **changes: Any) -> None:
        """Sort or filter the list."""
        self.listing = self.listing.arranged(**changes)
        self._groups.notify()

    def start(self, first: str | None) -> None:
        """List the session's eyes afresh, and show the `first`."""
        self.listing, self.wanted = Listing(grading=self.grading), None
        self.arrange(rows=self._groups.session.listed.rows)
        self._wants_first = not len(self.listing.order)
        if not self._wants_first:
            self.go_to(first or self.listing.id_at(0))
        elif (group := self._groups.browsed) and not group.eyes:
            self.remove_layers()

    def detach(self) -> None:
        """Keep the layers for the next study's first eye, and let nothing edit them until then."""
        self.wanted = None
        self._load_only()
        if group := self._groups.browsed:
            group.forget_eyes()
            for layer in group.layers.values():
                layer.editable = False

    def remove_layers(self) -> None:
        self.detach()
        if group := self._groups.browsed:
            self._groups.groups.remove(group)
            self._groups.steps.append(group.remove_in_steps(list(group.layers), with_image=True))

    def follow(self) -> None:
        """Take in new rows, and read the eye again if its file has become another photograph."""
        session, group = self._groups.session, self._groups.browsed
        if self.listing.rows is not session.listed.rows:
            self.listing = self.listing.following(session.listed.rows)
            self._groups.notify()
        if group and not self.wanted and syncing.photograph_was_replaced(session, group):
            self._load(group.eyes[None], afresh=True)

    def poll(self) -> bool:
        """Show the wanted eye if it has been read, and say whether there was anything to do."""
        if self._wants_first and len(self.listing.order):
            self.go_to(self.listing.id_at(0))
        if not (self.wanted and self._loads[self.wanted].done()):
            return False
        try:
            self._show(self._loads[self.wanted].result())
        except Exception as error:
            self.wanted = None
            if not isinstance(error, InputError):  # which says that the eye has been removed
                raise
        return True

    def close(self) -> None:
        self._loader.shutdown(cancel_futures=True)

    def _load(self, eye_id: str, *, afresh: bool = False) -> None:
        if afresh:
            self._loads.pop(eye_id, None)
        self.wanted, earlier = eye_id, self._loads.get(eye_id)
        self._load_only(eye_id, *(at for at in self._neighbours(eye_id) if at in self._loads))
        if earlier and (group := self._groups.browsed) and is_huge(group.shape):
            self._loads[eye_id] = self._loader.submit(self._decoded, earlier)
        self._groups.notify()

    def _decoded(self, earlier: Future[opening.Loaded]) -> opening.Loaded:
        """An eye that was read ahead may have new findings by now, or have left the cache."""
        loaded = earlier.result()
        decode_if_huge(self._groups.session.eye(loaded.eye_id))
        return loaded

    def _neighbours(self, eye_id: str) -> list[str | None]:
        """Return the eyes to hold ready: the next, and the last unless photographs are huge."""
        group = self._groups.browsed
        steps = (1,) if group and is_huge(group.shape) else (1, -1)
        return [self.listing.beside(eye_id, by) for by in steps]

    def _load_only(self, *eye_ids: str | None) -> None:
        """Read these eyes in the background, and let go of any others."""
        read = partial(showing.read_eye, self._groups.session, masked=self.grading.masked)
        for eye_id in self._loads.keys() - set(eye_ids):
            self._loads.pop(eye_id).cancel()
        for eye_id in filter(None, eye_ids):
            if eye_id not in self._loads:
                self._loads[eye_id] = self._loader.submit(read, eye_id)

    def _show(self, loaded: opening.Loaded) -> None:
        groups, session = self._groups, self._groups.session
        groups.sync()
        if loaded.is_outdated(session):
            self._load(loaded.eye_id, afresh=True)
            return
        if (group := groups.browsed) is None:
            groups.groups.append(group := showing.new_group(self._viewer))
        if unneeded := showing.unneeded_roles(session, group, loaded):
            groups.steps.append(group.remove_in_steps(unneeded))
            return
        if (last := group.eyes.get(None)) and last != loaded.eye_id and is_huge(group.shape):
            session.study_of(last).compact_soon(last)
        showing.show_eye(session, group, loaded, masked=self.grading.masked)
        if self.shows_zone and (disc := session.eye(loaded.eye_id).disc):
            zoom_to_zone(group, disc)
        if loaded.labels.keys() - group.layers.keys():
            groups.steps.append(showing.add_labels(group, loaded))
        self.wanted = session.new_result = None
        self.unreadable = {loaded.eye_id: loaded.problem}
        self._load_only(loaded.eye_id, *self._neighbours(loaded.eye_id))
        groups.choose(group)
