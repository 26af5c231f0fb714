"""The Review widget: go through a study's eyes, correct, accept or exclude each, and export."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from napari import Viewer
from qtpy.QtWidgets import QInputDialog, QMessageBox

from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED, UNSEEN
from retinal_vessels.plugin.controls.fields import CHECKED_STYLE, asking
from retinal_vessels.plugin.controls.layout import column, row
from retinal_vessels.plugin.controls.menu import DigitMenu
from retinal_vessels.plugin.layers.contents import show_again
from retinal_vessels.plugin.layers.figures import capture_view, save_view
from retinal_vessels.plugin.session import saving
from retinal_vessels.plugin.stage.jobs import background, job, with_progress
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.plugin.tools.buttons import CorrectionTools
from retinal_vessels.plugin.tools.table import MASK_TOOLS, VESSEL_TOOLS
from retinal_vessels.plugin.widgets.review.eye_list import EyeList
from retinal_vessels.plugin.widgets.review.headline import Headline
from retinal_vessels.plugin.widgets.review.trunks import TrunkView
from retinal_vessels.plugin.widgets.script import script_button

_TOOLS = ("Disc", "Fovea", *VESSEL_TOOLS)
_REASONS = ("blurred", "too dark or bright", "part hidden", "lesions", "wrong vessels", "no retina")


class ReviewWidget(Stage):
    is_for_masked = True

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, status_lines=2)
        self.eyes = EyeList(self)
        self.tools = CorrectionTools(self, (*MASK_TOOLS, *_TOOLS))
        self.menu = DigitMenu(self.status)
        self.trunks, self.headline = TrunkView(self, self.tools), Headline(self)
        self.zone_button = self.button(
            "Zone B (G)",
            "Switch between the whole eye and the trunks behind CRAE and CRVE, for every eye.",
            self.trunks.toggle,
            self._why_no_eye,
            key="G",
        )
        self.zone_button.native.setCheckable(True)
        self.zone_button.native.setStyleSheet(CHECKED_STYLE)
        self.accept_button = self.button(
            "Accept (K)",
            "Accept this eye, even if it was rejected or refused, and show the next.",
            self.accept,
            self.why_no_vessels,
            key="K",
        )
        self.exclude_button = self.button(
            "Exclude (J)",
            "Give a reason, and show the next eye.",
            self.ask_reason,
            self._why_no_eye,
            key="J",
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
            asking(self.save_figure, "Save the figure", "save", "*.png"),
            self.why_no_photograph,
        )
        self.export_button = self.button(
            "Export…",
            "Write every segmented photograph to a results folder, with its table and report.",
            asking(self.export, "Export to", "folder"),
            self._why_no_results,
        )
        self.script_button = script_button(self)
        files = (
            row(self.revert_button, remove, figure),
            row(self.export_button, self.script_button),
        )
        self.lay_out(
            self.tools.mask_panel(),
            self.tools.row(*_TOOLS),
            *([self.revert_button] if self.link.is_masked else files),
            pinned=row(
                self.accept_button, self.exclude_button, self.withdraw_button, self.zone_button
            ),
            results=column(self.eyes.panel, self.trunks.panel).native,
        )
        self.native.layout().insertWidget(0, self.headline.panel.native)
        back, on = (partial(self.link.browser.step, by) for by in (-1, 1))
        self.link.keys.bind(self.native, {",": back, ".": on, "H": self.show_bare_photograph})

    def accept(self) -> None:
        self._decide(self.link.current_id(), ACCEPTED, "")

    def exclude(self, reason: str) -> None:
        self._decide(self.link.current_id(), EXCLUDED, reason)

    def ask_reason(self) -> None:
        decide = partial(self._decide, self.link.current_id(), EXCLUDED)
        actions = {reason: partial(decide, reason) for reason in _REASONS}
        self.menu.offer({**actions, "another reason…": partial(self._ask_text, decide)})

    def withdraw(self) -> None:
        self.session.review(self.link.current_id(), UNSEEN, "")
        self.link.sync()

    def revert(self, finding: str) -> None:
        self.session.revert(self.link.current_id(), finding)
        self.link.sync()

    @job
    async def remove_eye(self) -> None:
        (target, eye), browser = self.link.current(), self.link.browser
        beside = partial(browser.listing.beside, eye.record.id)
        following = beside(1) or beside(-1)
        await background(self.session.study_of(eye.record.id).remove, eye.record.id)
        if not target.group.browsed:
            self.link.bind(target.group)
        elif following:
            browser.go_to(following)
        else:
            browser.remove_layers()
        self.link.sync()

    @job
    async def export(self, folder: Path) -> None:
        """Write every segmented photograph to a results folder."""
        self.link.sync()
        count, conflicting = await with_progress(saving.export, self.session, folder)
        self.status.say(f"Exported {count} to {folder}.")
        if conflicting:
            self.status.warn(saving.conflict_warning(folder, conflicting))

    @job
    async def save_figure(self, path: Path) -> None:
        target, eye = self.link.current()
        fov = await background(lambda: eye.fov)
        if not target.is_open:  # or the next eye's surround might be left in the figure
            raise InputError("Another photograph was shown first, so no figure was saved.")
        self.write(path, save_view, *capture_view(target, fov))

    def show_bare_photograph(self) -> Callable[[], None]:
        """Hide our layers, and return the function that shows them again."""
        target = self.link.target
        hidden = target.group.hide(*target.group.layers) if target else []
        return partial(show_again, hidden)

    def leave(self) -> None:
        self.tools.put_down()
        if self.trunks.is_on:
            self.trunks.toggle()

    def embed(self) -> None:
        super().embed()
        self.headline.panel.visible, self.headline.is_hidden = False, True

    def follow(self) -> None:
        if self.link.error and not self.headline.is_hidden:
            self.status.say(self.link.error)
        in_zone = self.trunks.is_on
        self.zone_button.native.setChecked(in_zone)
        self.scrolling.setHidden(in_zone)
        self.eyes.panel.native.setHidden(in_zone)
        self.trunks.panel.native.setHidden(not in_zone)

    def _decide(self, eye_id: str, state: str, note: str) -> None:
        if self.link.browser.wanted:
            raise InputError("The next eye is still being read. Look at it first.")
        was_excluded = self.session.eye(eye_id).record.review == EXCLUDED
        self.session.review(eye_id, state, note if note or was_excluded else None)
        self.link.sync()
        if not self.link.browser.step(1):
            self.status.say(f"The eye is {state}. It is the last in the list.")

    def _ask_text(self, decide: Callable[[str], None]) -> None:
        reason, given = QInputDialog.getText(self.native, "Exclude", "Why is this eye excluded?")
        if given:
            decide(reason)

    def _ask_finding(self) -> None:
        corrected = self.link.current()[1].corrected
        self.menu.offer({name.replace("_", " "): partial(self.revert, name) for name in corrected})

    def _ask_to_remove(self) -> None:
        question = (
            "Remove this eye and its results? Its photograph and the history of its edits stay."
        )
        if QMessageBox.question(self.native, "Remove", question) == QMessageBox.StandardButton.Yes:
            self.remove_eye()

    def _why_no_results(self) -> str:
        finished = (self.session.listed.rows.table.texts("status") == "ok").any()
        return "" if finished else self.why_no_vessels()

    def _why_no_eye(self) -> str:
        return "" if self.eye else "Open a photograph or a study first."

    def _why_no_verdict(self) -> str:
        eye = self.eye
        return "" if eye and eye.record.review != UNSEEN else "The eye is not accepted or excluded."

    def _why_no_correction(self) -> str:
        return "" if (eye := self.eye) and eye.corrected else "Nothing is corrected in this eye."
