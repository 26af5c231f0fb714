"""Opening photographs, stepping through them, and saving the project."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QListWidget

from retinal_vessels.errors import InputError
from retinal_vessels.io.datasets import Dataset, open_dataset
from retinal_vessels.painting.project import Entry, Project
from retinal_vessels.painting.storage import PROJECT_SUFFIX, load_project, save_project
from retinal_vessels.plugin.autosave import left_behind
from retinal_vessels.plugin.browsing import Contents, close_browsed, put_away, show_entry
from retinal_vessels.plugin.controls import Text, ask_path, column, native, row
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.roles import tag_of
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.progress import Progress


class OpenWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.listing = QListWidget(
            toolTip="Click a photograph to show it. Strokes on all of them train the model.",
            uniformItemSizes=True,
        )
        self.listing.setFixedHeight(96)
        self.listing.currentRowChanged.connect(self.go_to)
        self._wanted: object = None
        self._heading_for = -1, -1  # the last row asked for, after the row that was shown then
        self._listed: tuple[Entry, ...] = ()
        self._left_behind = left_behind()
        self._offer = Text()
        self.restore_button = self.button("Restore", "Open the unsaved work.", self.restore)
        self._recovery = column(
            self._offer,
            row(self.restore_button, self.button("Discard", "Delete it for good.", self._discard)),
        )
        self.next_button = self.button(
            "Next", "Show the next photograph.", lambda: self._step(1), lambda: self._can_step(1)
        )
        self.previous_button = self.button(
            "Previous", "Show the one before.", lambda: self._step(-1), lambda: self._can_step(-1)
        )
        save = self.button(
            "Save project…",
            "Save the list, all that you drew, the settings and the model.",
            self._ask_to_save,
            self._has_entries,
        )
        self._browser = column(native(self.listing), row(self.previous_button, self.next_button))
        self.saving = JobBar()  # its own, so that stepping on never cancels a save
        self.lay_out(
            self._recovery,
            row(
                self.button(
                    "Open file…", "A photograph, a zip or a project.", lambda: self._ask("open")
                ),
                self.button(
                    "Folder…", "A folder of photographs or a data set.", lambda: self._ask("folder")
                ),
                save,
                self.button(
                    "New",
                    "Start an empty project. Unsaved work will be offered back.",
                    self.start_afresh,
                    lambda: "" if self.workspace.project.entries else "The project is empty.",
                ),
            ),
            self._browser,
            self.saving,
        )

    def open(self, path: Path) -> None:
        """Open a photograph, a folder, a zip or a project."""
        if path.suffix == PROJECT_SUFFIX:
            self.job.start(
                lambda _: load_project(path), partial(self._adopt, path, None), whole=True
            )
        else:
            self.job.start(lambda _: open_dataset(path), self._add)

    def go_to(self, index: int, remark: str = "") -> None:
        """Show the photograph at this place in the list."""
        self.workspace.sync()
        if not 0 <= index < len(self.workspace.project.entries):
            return
        entry = self.workspace.project.entries[index]
        self._heading_for = self._position(), index
        target = self.workspace.target_of(entry)
        # While another is loading, a browsed one may be half closed, and is opened anew.
        if target and not (self._loading and tag_of(target.layer).get("browsed")):
            if self._loading:
                self.job.cancel()
            self.viewer.layers.selection.active = target.layer
            if target.plane is not None:
                self.viewer.dims.set_current_step(-3, target.plane)
            return

        def work(_: Progress) -> Contents | InputError:
            try:
                return Contents.of(entry)
            except InputError as error:
                return error

        def finish(contents: Contents | InputError) -> Iterator[None]:
            if isinstance(contents, InputError):
                self.job.warn(str(contents))
            else:
                yield from show_entry(self.workspace, entry, contents)
                self.job.say(remark)
            self._refresh_soon.start()

        self._wanted = self.job.start(work, finish, whole=True)

    @property
    def _loading(self) -> bool:
        return self.job.is_running(self._wanted)

    def save(self, path: Path) -> None:
        if target := self.workspace.target:
            self.workspace.entry(target)
        project = self.workspace.project

        def finish(_: None) -> None:
            self.workspace.mark_saved(project, path)
            self.job.say(f"Saved {path.name}.")

        self.saving.start(lambda _: save_project(project, path), finish)

    def start_afresh(self) -> None:
        self.job.start(lambda _: Project(), partial(self._adopt, None, None), whole=True)

    def restore(self) -> None:
        file = self._left_behind.pop(0)
        self.job.start(lambda _: load_project(file), partial(self._adopt, None, file), whole=True)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        entries = self.workspace.project.entries
        self.listing.blockSignals(True)
        if len(entries) != len(self._listed):
            self.listing.clear()
            self.listing.addItems(list(map(_caption, entries)))
        else:
            for index, (new, old) in enumerate(zip(entries, self._listed, strict=True)):
                if new is not old:
                    self.listing.item(index).setText(_caption(new))
        self._listed = entries
        if not self._loading:
            self.listing.setCurrentRow(self._position())
        self.listing.blockSignals(False)
        self._browser.visible = len(entries) > (self._position() >= 0)
        self._recovery.visible = bool(self._left_behind)
        if self._left_behind and self._left_behind[0].exists():
            when = datetime.fromtimestamp(self._left_behind[0].stat().st_mtime)
            self._offer.value = f"There is unsaved work from {when:%Y-%m-%d %H:%M}."
        if error := self.workspace.autosave.error:
            self.job.say(f"Autosave failed, so save the project elsewhere. {error}")

    def _ask(self, kind: Any) -> None:
        if path := ask_path("Open", kind):
            self.open(path)

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the project", "save", f"*{PROJECT_SUFFIX}"):
            self.save(path)

    def _add(self, dataset: Dataset) -> None:
        self.workspace.sync()
        self.workspace.update(entries=self.workspace.project.with_cases(dataset).entries)
        remark = f"No photograph matches: {', '.join(dataset.unpaired)}" if dataset.unpaired else ""
        self.go_to(len(self.workspace.project.entries) - len(dataset), remark)

    def _adopt(self, path: Path | None, recovered: Path | None, project: Project) -> Iterator[None]:
        yield from put_away(self.workspace)
        if not project.entries:
            close_browsed(self.workspace)
        yield from self.workspace.adopt(project, path, recovered)
        self._left_behind = left_behind()
        worked_on = (index for index, entry in enumerate(project.entries) if entry.has_work)
        self.go_to(next(worked_on, 0))

    def _discard(self) -> None:
        self._left_behind.pop(0).unlink(missing_ok=True)
        self.refresh()

    def _position(self) -> int:
        entry = self.workspace.bound_entry(self.workspace.target)
        return self.workspace.project.entries.index(entry) if entry else -1

    def _step(self, by: int) -> None:
        # On from a photograph that is still loading or cannot be read, so that it can be passed.
        shown, wanted = self._heading_for
        passing = self._loading or (shown == self._position() and (wanted - shown) * by > 0)
        index = (wanted if passing else self._position()) + by
        if 0 <= index < self.listing.count():
            self.listing.setCurrentRow(index)

    def _can_step(self, by: int) -> str:
        inside = 0 <= self._position() + by < len(self.workspace.project.entries)
        return "" if inside else "There is no further photograph in the list."

    def _has_entries(self) -> str:
        return "" if self.workspace.project.entries else self.has_photograph()


def _caption(entry: Entry) -> str:
    marks = [mark for mark, has in (("painted", entry.strokes), ("done", entry.final)) if has]
    return f"{entry.name}   ({', '.join(marks)})" if marks else entry.name
