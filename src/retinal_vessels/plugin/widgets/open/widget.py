"""Opening photographs and studies, stepping through them, and saving the project."""

from datetime import datetime
from pathlib import Path

from magicgui.widgets import PushButton
from napari import Viewer

from retinal_vessels.plugin.controls.fields import Text, asking
from retinal_vessels.plugin.controls.layout import Fold, pass_on_scrolling, row
from retinal_vessels.plugin.session import opening, saving
from retinal_vessels.plugin.session.scratch import discard, left_behind
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.plugin.stage.jobs import background, job
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.plugin.widgets.open.batch import BatchWidget
from retinal_vessels.plugin.widgets.review.headline import Headline, remarks
from retinal_vessels.plugin.widgets.review.widget import ReviewWidget
from retinal_vessels.study.folder import REPORT_FILE, RESULTS_FILE, is_study
from retinal_vessels.study.projects.file import PROJECT_SUFFIX


class OpenWidget(Stage):
    """`alone`, it has its `batch_fold` and Review below it. The workflow panel places those."""

    def __init__(self, napari_viewer: Viewer, alone: bool = True) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self._last_remark = "", ""
        self._left_behind = left_behind()
        self._recovery_label, self.headline = Text(), Headline(self)
        self.restore_button = self.button("Restore", "Open the unsaved work.", self.restore)
        self._recovery = row(
            self._recovery_label,
            self.restore_button,
            self.button("Discard", "Delete it for good.", self._discard),
        )
        self.previous_button = self._step_button("◀", "Show the eye before. Key: comma.", -1)
        self.next_button = self._step_button("▶", "Show the next eye. Key: full stop.", 1)
        buttons = row(
            self.button(
                "Open file…", "A photograph, a zip or a project.", asking(self.open, "Open", "open")
            ),
            self.button(
                "Folder…",
                "Photographs, a data set, or a study's results.",
                asking(self.open, "Open", "folder"),
            ),
            self.button(
                "Save project…",
                "Save the list, all findings and corrections, and the model, as one file.",
                asking(self.save, "Save the project", "save", f"*{PROJECT_SUFFIX}"),
                lambda: "" if self.session.listed.rows.positions else self.why_no_photograph(),
            ),
            self.button(
                "New",
                "Start with nothing open. Unsaved work will be offered back.",
                self.start_afresh,
                lambda: "" if self.session.listed.rows.positions else "The list is empty.",
            ),
        )
        self.chooser.labels = False
        stepping = row(self.previous_button, self.chooser, self.next_button)
        self.extend([self._recovery, buttons, stepping, self.headline.panel, self.status])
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

    @job
    async def open(self, path: Path) -> None:
        """Open a photograph, a folder, a zip, a project or a study's results."""
        link, session = self.link, self.session
        folder = path.parent if path.name in (RESULTS_FILE, REPORT_FILE) else path
        if path.suffix == PROJECT_SUFFIX and not path.is_dir():
            self._switch(await background(opening.session_from, path))
        elif is_study(folder):
            link.list_study(await background(opening.open_results, session, folder))
        else:
            link.sync()
            kept = [at for group in link.groups if not group.browsed for at in group.eyes.values()]
            eye_ids, unpaired = await background(opening.add_path, session, path, kept)
            link.list_study(None, first=eye_ids[0])
            if unpaired:
                self.status.warn(f"No photograph matches: {', '.join(unpaired)}")

    def save(self, path: Path) -> None:
        if self.link.target:
            self.link.current()
        self.write(path, saving.save_as_project, self.session)

    @job
    async def start_afresh(self) -> None:
        self._switch(await background(Session))

    @job
    async def restore(self) -> None:
        file = self._left_behind.pop(0)
        self.refresh()
        self._switch(await background(opening.session_from, file, recovered=True))

    def follow(self) -> None:
        self._left_behind = [file for file in self._left_behind if file.exists()]
        self._recovery.visible = bool(self._left_behind)
        if self._left_behind:
            when = datetime.fromtimestamp(self._left_behind[0].stat().st_mtime)
            self._recovery_label.value = f"Unsaved work from {when:%Y-%m-%d %H:%M}"
        if (eye := self.eye) and (remark := remarks(eye, self.link)) != self._last_remark:
            self._last_remark = remark
            self.status.say(remark[1])

    def _step_button(self, text: str, tooltip: str, by: int) -> PushButton:
        def lacking() -> str:
            further = self.link.browser.beside(by)
            return "" if further else "There is no further eye in the list."

        button = self.button(text, tooltip, lambda: self.link.browser.step(by), lacking)
        button.max_width = 40
        return button

    def _switch(self, session: Session) -> None:
        worked_on = (entry.eye.record.id for entry in session.project().entries)
        self.saving.start(self._close(self.link.switch(session, first=next(worked_on, None))))

    async def _close(self, session: Session) -> None:
        await background(session.close)
        self._left_behind = await background(left_behind)
        self.refresh()

    def _discard(self) -> None:
        discard(self._left_behind.pop(0))
        self.refresh()
