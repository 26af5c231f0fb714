"""The Review widget: go through a study's eyes, correct, accept or exclude each, and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtGui import QKeyEvent
from qtpy.QtWidgets import QInputDialog, QMenu, QMessageBox

from retinal_vessels.arrays import Mask
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, UNSEEN
from retinal_vessels.plugin import opening
from retinal_vessels.plugin.controls import CHECKED_STYLE, ask_path, column, row
from retinal_vessels.plugin.figures import capture_view, save_view
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.tools.table import VESSEL_TOOLS
from retinal_vessels.plugin.widgets.batch import conflict_warning
from retinal_vessels.plugin.widgets.clicks import bind_keys
from retinal_vessels.plugin.widgets.eye_list import EyeList
from retinal_vessels.plugin.widgets.headline import Headline
from retinal_vessels.plugin.widgets.script import script_button
from retinal_vessels.plugin.widgets.tools import MASK_TOOLS, CorrectionTools
from retinal_vessels.plugin.widgets.trunks import TrunkView

_TOOLS = ("Disc", "Fovea", *VESSEL_TOOLS)
_REASONS = ("blurred", "too dark or bright", "part hidden", "lesions", "wrong vessels", "no retina")


class _DigitMenu(QMenu):
    """A digit chooses an entry. Qt's own mnemonics are turned off on macOS."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        for number, action in enumerate(self.actions(), 1):
            if event.text() == str(number):
                self.close()
                action.trigger()
                return
        super().keyPressEvent(event)


class ReviewWidget(Stage):
    is_for_masked = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self.eyes = EyeList(self.link)
        self.tools = CorrectionTools(self, (*MASK_TOOLS, *_TOOLS))
        self.menu = _DigitMenu(self.native)
        self.trunks, self.headline = TrunkView(self, self.tools), Headline(self.link)
        self.zone_button = self.button(
            "Zone B (G)",
            "Switch between the whole eye and the trunks behind CRAE and CRVE, for every eye.",
            self.trunks.toggle,
            self._why_no_eye,
        )
        self.zone_button.native.setCheckable(True)
        self.zone_button.native.setStyleSheet(CHECKED_STYLE)
        self.accept_button = self.button(
            "Accept (K)",
            "Accept this eye, even if it was rejected or refused, and show the next.",
            self.accept,
            self.why_no_vessels,
        )
        self.exclude_button = self.button(
            "Exclude (J)",
            "Give a reason, and show the next eye.",
            self.ask_reason,
            self._why_no_eye,
        )
        self.withdraw_button = self.button(
            "Withdraw", "Make the eye unseen again.", self.withdraw, self._why_no_verdict
        )
        self.revert_button = self.button(
            "Revert…", "Go back to the model's answer.", self._ask_finding, self._why_no_correction
        )
        remove = self.button(
            "Remove…", "Take this eye out of the study.", self._ask_to_remove, self._why_no_eye
        )
        figure = self.button(
            "Save figure…",
            "Write the view for print.",
            self._ask_for_figure,
            self.why_no_photograph,
        )
        self.export_button = self.button(
            "Export…",
            "Write every segmented photograph to a results folder, with its table and report.",
            self._ask_to_export,
            self._why_no_results,
        )
        self.script_button = script_button(self)
        saving = (
            row(self.revert_button, remove, figure),
            row(self.export_button, self.script_button),
        )
        self.lay_out(
            self.tools.mask_panel(),
            row(*(self.tools.buttons[name] for name in _TOOLS)),
            *([self.revert_button] if self.link.grading.masked else saving),
            pinned=row(
                self.accept_button, self.exclude_button, self.withdraw_button, self.zone_button
            ),
            results=column(self.eyes.panel, self.trunks.panel).native,
        )
        self.native.layout().insertWidget(0, self.headline.panel.native)
        clicks = {"K": self.accept_button, "J": self.exclude_button, "G": self.zone_button}
        keys: dict[str, Callable[[], object]] = {
            key: partial(self.press, button) for key, button in clicks.items()
        }
        keys |= {",": partial(self.link.step, -1), ".": partial(self.link.step, 1)}
        bind_keys(self.viewer, self.native, {**keys, "H": self.show_bare_photograph})

    def accept(self) -> None:
        self._decide(self.link.current()[1], ACCEPTED, "")

    def exclude(self, reason: str) -> None:
        self._decide(self.link.current()[1], EXCLUDED, reason)

    def ask_reason(self) -> None:
        decide = partial(self._decide, self.link.current()[1], EXCLUDED)
        actions = {reason: partial(decide, reason) for reason in _REASONS}
        self._open_menu({**actions, "another reason…": partial(self._ask_text, decide)})

    def withdraw(self) -> None:
        self.session.review(self.link.current()[1], UNSEEN, "")
        self.link.sync()

    def revert(self, finding: str) -> None:
        self.session.revert(self.link.current()[1], finding)
        self.link.sync()

    def remove_eye(self) -> None:
        target, eye_id = self.link.current()
        following = self.link.listing.beside(eye_id, 1) or self.link.listing.beside(eye_id, -1)
        study = self.session.study_of(eye_id)

        def finish(_: None) -> None:
            self.link.forget_eye(target, following)

        self.job.start(lambda _: study.remove(eye_id), finish)

    def export(self, folder: Path) -> None:
        """Write every segmented photograph to a results folder."""
        self.link.sync()
        session = self.session

        def finish(outcome: tuple[int, list[str]]) -> None:
            count, conflicting = outcome
            self.job.say(f"Exported {count} to {folder}.")
            if conflicting:
                self.job.warn(conflict_warning(folder, conflicting))

        self.job.start(lambda progress: opening.export(session, folder, progress), finish)

    def save_figure(self, path: Path) -> None:
        target, eye_id = self.link.current()
        eye = self.session.eye(eye_id)

        def write(fov: Mask) -> None:
            picture, legend = capture_view(target, fov)
            self.job.start(
                lambda _: save_view(path, picture, legend),
                lambda _: self.job.say(f"Saved {path.name}."),
            )

        self.job.start(lambda _: eye.fov, write)

    def show_bare_photograph(self) -> Callable[[], None]:
        """Hide our layers, and return the function that shows them again."""
        target = self.link.target
        layers = target.group.layers.values() if target else ()
        hidden = [layer for layer in layers if layer.visible]
        for layer in hidden:
            layer.visible = False

        def restore() -> None:
            for layer in hidden:
                layer.visible = True

        return restore

    def leave(self) -> None:
        self.tools.put_down()
        if self.trunks.is_on:
            self.trunks.toggle()

    def embed(self) -> None:
        super().embed()
        self.headline.panel.visible = False

    def refresh(self) -> None:
        super().refresh()
        self.eyes.refresh()
        self.tools.refresh()
        self.trunks.refresh()
        if not self.headline.panel.native.isHidden():
            self.headline.show(self.eye)
            if self.link.error:
                self.job.say(self.link.error)
        in_zone = self.trunks.is_on
        self.zone_button.native.setChecked(in_zone)
        self.scrolling.setHidden(in_zone)
        self.eyes.panel.native.setHidden(in_zone)
        self.trunks.panel.native.setHidden(not in_zone)

    def _decide(self, eye_id: str, state: str, note: str) -> None:
        if self.link.wanted:
            raise InputError("The next eye is still being read. Look at it first.")
        was_excluded = self.session.eye(eye_id).record.review == EXCLUDED
        self.session.review(eye_id, state, note if note or was_excluded else None)
        self.link.sync()
        if not self.link.step(1):
            self.job.say(f"The eye is {state}. It is the last in the list.")

    def _open_menu(self, actions: dict[str, Callable[[], None]]) -> None:
        """Open a menu in which a digit chooses."""

        def run(action: Callable[[], None], checked: bool = False) -> None:
            with self.job.reporting():
                action()

        self.menu.clear()
        for number, (text, action) in enumerate(actions.items(), 1):
            self.menu.addAction(f"{number}  {text}").triggered.connect(partial(run, action))
        self.menu.popup(self.native.window().geometry().center())

    def _ask_text(self, decide: Callable[[str], None]) -> None:
        reason, given = QInputDialog.getText(self.native, "Exclude", "Why is this eye excluded?")
        if given:
            decide(reason)

    def _ask_finding(self) -> None:
        corrected = self.session.eye(self.link.current()[1]).corrected
        self._open_menu({name.replace("_", " "): partial(self.revert, name) for name in corrected})

    def _ask_to_remove(self) -> None:
        question = (
            "Remove this eye and its results? Its photograph and the history of its edits stay."
        )
        if QMessageBox.question(self.native, "Remove", question) == QMessageBox.StandardButton.Yes:
            self.remove_eye()

    def _ask_for_figure(self) -> None:
        if path := ask_path("Save the figure", "save", "*.png"):
            self.save_figure(path)

    def _ask_to_export(self) -> None:
        if folder := ask_path("Export to", "folder"):
            self.export(folder)

    def _why_no_results(self) -> str:
        finished = (self.link.listing.rows.table.texts("status") == "ok").any()
        return "" if finished else self.why_no_vessels()

    def _why_no_eye(self) -> str:
        return "" if self.eye else "Open a photograph or a study first."

    def _why_no_verdict(self) -> str:
        eye = self.eye
        return "" if eye and eye.record.review != UNSEEN else "The eye is not accepted or excluded."

    def _why_no_correction(self) -> str:
        return "" if (eye := self.eye) and eye.corrected else "Nothing is corrected in this eye."
