"""Opening photographs and studies, stepping through them, and saving the project."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from magicgui.widgets import PushButton
from napari import Viewer

from retinal_vessels.io.datasets import open_dataset
from retinal_vessels.io.photographs import image_stem, read_image
from retinal_vessels.plugin import opening
from retinal_vessels.plugin.controls import (
    Fold,
    Text,
    ask_path,
    pass_on_scrolling,
    row,
)
from retinal_vessels.plugin.scratch import discard, left_behind
from retinal_vessels.plugin.session import Session
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.widgets.batch import BatchWidget
from retinal_vessels.plugin.widgets.headline import Headline, remarks
from retinal_vessels.plugin.widgets.review import ReviewWidget
from retinal_vessels.progress import Progress
from retinal_vessels.study.folder import REPORT_FILE, RESULTS_FILE, is_study
from retinal_vessels.study.project_file import PROJECT_SUFFIX


class OpenWidget(Stage):
    """`alone`, it has its `batch_fold` and Review below it. The workflow panel places those."""

    def __init__(self, napari_viewer: Viewer, alone: bool = True) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self._last_remark = "", ""
        self._left_behind = left_behind()
        self._recovery_label, self.headline = Text(), Headline(self.link)
        self.restore_button = self.button("Restore", "Open the unsaved work.", self.restore)
        self._recovery = row(
            self._recovery_label,
            self.restore_button,
            self.button("Discard", "Delete it for good.", self._discard),
        )
        self.previous_button = self._step_button("◀", "Show the eye before. Key: comma.", -1)
        self.next_button = self._step_button("▶", "Show the next eye. Key: full stop.", 1)
        self.saving = self.side_job()  # so that opening something never cancels a save
        buttons = row(
            self.button(
                "Open file…", "A photograph, a zip or a project.", lambda: self._ask("open")
            ),
            self.button(
                "Folder…",
                "Photographs, a data set, or a study's results.",
                lambda: self._ask("folder"),
            ),
            self.button(
                "Save project…",
                "Save the list, all findings and corrections, and the model, as one file.",
                self._ask_to_save,
                lambda: "" if self.link.listing.rows.table.ids else self.why_no_photograph(),
            ),
            self.button(
                "New",
                "Start with nothing open. Unsaved work will be offered back.",
                self.start_afresh,
                lambda: "" if self.link.listing.rows.table.ids else "The list is empty.",
            ),
        )
        self.chooser.labels = False
        stepping = row(self.previous_button, self.chooser, self.next_button)
        self.extend([self._recovery, buttons, stepping, self.headline.panel, self.job])
        self.native.layout().setSpacing(4)
        self.batch = BatchWidget(napari_viewer)
        self.batch_fold = Fold("Analyse a folder into a study", self.batch)
        self.review = ReviewWidget(napari_viewer) if alone else None
        if self.review:
            self.review.embed()
            self.append(self.batch_fold)
            self.native.layout().addWidget(self.review.native)
        pass_on_scrolling(self.native)
        self.refresh()

    def open(self, path: Path) -> None:
        """Open a photograph, a folder, a zip, a project or a study's results."""
        link, session = self.link, self.session
        folder = path.parent if path.name in (RESULTS_FILE, REPORT_FILE) else path
        if path.suffix == PROJECT_SUFFIX and not path.is_dir():
            self.job.start(lambda _: opening.session_from(path), self._switch)
        elif is_study(folder):
            self.job.start(lambda _: opening.open_results(session, folder), link.list_study)
        else:
            kept = [at for group in link.groups if not group.browsed for at in group.eyes.values()]

            def work(_: Progress) -> tuple[list[str], tuple[str, ...]]:
                if path.is_file() and image_stem(path.name):
                    read_image(path)  # so that a file that is refused is neither listed nor shown
                dataset = open_dataset(path)
                return opening.add_cases(session, dataset.cases, kept), dataset.unpaired

            link.sync()
            self.job.start(work, self._show_added)

    def save(self, path: Path) -> None:
        if self.link.target:
            self.link.current()
        session = self.session
        self.saving.start(
            lambda _: opening.save_as_project(session, path),
            lambda _: self.job.say(f"Saved {path.name}."),
            after_others=True,
        )

    def start_afresh(self) -> None:
        self.job.start(lambda _: Session(), self._switch)

    def restore(self) -> None:
        file = self._left_behind.pop(0)
        self.job.start(lambda _: opening.session_from(file, recovered=True), self._switch)
        self.refresh()

    def refresh(self) -> None:
        super().refresh()
        self.headline.show(self.eye)
        self._left_behind = [file for file in self._left_behind if file.exists()]
        self._recovery.visible = bool(self._left_behind)
        if self._left_behind:
            when = datetime.fromtimestamp(self._left_behind[0].stat().st_mtime)
            self._recovery_label.value = f"Unsaved work from {when:%Y-%m-%d %H:%M}"
        if (eye := self.eye) and (remark := remarks(eye, self.link)) != self._last_remark:
            self._last_remark = remark
            self.job.say(remark[1])

    def _step_button(self, text: str, tooltip: str, by: int) -> PushButton:
        def lacking() -> str:
            further = self.link.listing.beside(self.link.position, by)
            return "" if further else "There is no further eye in the list."

        button = self.button(text, tooltip, lambda: self.link.step(by), lacking)
        button.max_width = 40
        return button

    def _ask(self, kind: Literal["open", "folder"]) -> None:
        if path := ask_path("Open", kind):
            self.open(path)

    def _ask_to_save(self) -> None:
        if path := ask_path("Save the project", "save", f"*{PROJECT_SUFFIX}"):
            self.save(path)

    def _show_added(self, added: tuple[list[str], tuple[str, ...]]) -> None:
        eye_ids, unpaired = added
        self.link.list_study(None, first=eye_ids[0])
        if unpaired:
            self.job.warn(f"No photograph matches: {', '.join(unpaired)}")

    def _switch(self, session: Session) -> None:
        worked_on = (entry.eye.record.id for entry in session.project().entries)
        last = self.link.switch(session, first=next(worked_on, None))

        def close(_: Progress) -> list[Path]:
            last.close()
            return left_behind()

        def offer(files: list[Path]) -> None:
            self._left_behind = files
            self.refresh()

        self.saving.start(close, offer, after_others=True)

    def _discard(self) -> None:
        discard(self._left_behind.pop(0))
        self.refresh()
