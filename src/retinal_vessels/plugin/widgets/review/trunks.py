"""The part of Review in which a grader checks the vessels behind CRAE and CRVE."""

from contextlib import suppress
from functools import partial

from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy

from retinal_vessels.analysis.eye import MEASURED_FROM, Analysis
from retinal_vessels.errors import InputError
from retinal_vessels.measurement.calibre.cross_sections import trunk_section
from retinal_vessels.plugin.controls.layout import column, row
from retinal_vessels.plugin.controls.plot import Plot, load_matplotlib, plot_section
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.layers import zone
from retinal_vessels.plugin.layers.contents import show_again
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.input import Point, on_click
from retinal_vessels.plugin.layers.roles import ZONE_ROLES, warm_up
from retinal_vessels.plugin.session.session import Session
from retinal_vessels.plugin.session.trunks import ShownTrunk, ShownTrunks
from retinal_vessels.plugin.stage.jobs import background, job, next_turn
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.plugin.tools.buttons import CorrectionTools
from retinal_vessels.plugin.tools.table import MARKS, VESSEL_TOOLS

_TOOLTIPS = {
    "Swap": "Turn the chosen trunk from artery to vein or back, out to its tips.",
    "Leave out": "Keep the chosen trunk out of CRAE and CRVE, or take that back.",
    "Put in": "Count the chosen trunk whatever its width, or take that back.",
    "Branches": "Count the chosen trunk's branches in its place, or take that back.",
}
_PROFILE_HEIGHT = 130  # pixels


class TrunkView(Part):
    """While it `is_on`, every eye is shown at zone B, and `panel` lists its trunks."""

    def __init__(self, stage: Stage, tools: CorrectionTools) -> None:
        super().__init__(stage)
        self._tools, self._ahead = tools, stage.side_job(quiet=True)
        self.is_on = False
        self.shown: ShownTrunks | None = None
        self._asked: tuple[object, object] = None, None  # the photograph, and its findings
        self._chosen_at: Point | None = None  # where the grader's choice lay before an edit
        self._hidden: set[Layer] = set()
        self._zoomed: object = None
        self.table = TextTable(
            "The vessels through zone B. Click one here or in the photograph.",
            lambda _: self._show_chosen(),
        )
        self.profile = Plot(stage.viewer, "The brightness across the chosen trunk, and its edges.")
        self.profile.native.setFixedHeight(_PROFILE_HEIGHT)
        self.table.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.table.native.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # so that the keys reach napari
        self.buttons = {
            name: stage.button(name, _TOOLTIPS[name], partial(self.act, name), self._why_no_trunk)
            for name in VESSEL_TOOLS
        }
        self.panel = column(row(*self.buttons.values()), self.table, self.profile)
        self.panel.native.layout().setStretch(1, 1)
        browser = stage.link.browser  # which a stage that is destroyed may no longer have
        stage.native.destroyed.connect(lambda: setattr(browser, "shows_zone", False))
        on_click(stage.viewer, stage.native, self._on_click)

    @property
    def chosen(self) -> ShownTrunk | None:
        line, target = self.table.native.currentRow(), self.link.target
        is_this_eyes = target and target.key == self._asked[0]  # a step may have come just now
        return self.shown.trunks[line] if self.shown and is_this_eyes and line >= 0 else None

    def toggle(self) -> None:
        self.is_on = self.link.browser.shows_zone = not self.is_on
        if self.is_on:
            self._tools.put_down()
        else:
            self._clear()
            show_again(self._hidden)
            self._hidden, self._zoomed, self._asked = set(), None, (None, None)
            self.stage.viewer.reset_view()
        self.stage.refresh()

    def act(self, tool: str) -> None:
        if chosen := self.chosen:
            self._chosen_at = chosen.trunk.at
            self._tools.click(tool, chosen.marks.get(MARKS.get(tool, ""), chosen.trunk.at))

    def follow(self) -> None:
        target, eye = self.link.target, self.stage.eye
        if not (self.is_on and target and eye):
            return
        if not self._tools.is_in_hand:
            self._hidden.update(zone.uncover(target.group))
        if eye.disc and self._zoomed != target.key:
            self._zoomed = target.key
            zone.zoom_to_zone(target.group, eye.disc)
        findings = [eye.record[name].value for name in MEASURED_FROM], eye.record.recipe.measure
        if self._asked != (target.key, findings):
            if self._asked[0] != target.key:
                self._chosen_at = None
                self._clear()
            self._asked = target.key, findings
            self._measure(target, eye)

    @job
    async def _measure(self, target: Target, eye: Analysis) -> None:
        if not (eye.disc and eye.record["vessels"].value and eye.record["kinds"].value):
            self._clear()
            self.status.say("Zone B needs a disc, and arteries and veins. Measure the eye first.")
            return
        shown = await background(_trunks_of, eye)
        if not target.is_open:
            return
        self._list(shown)
        zone.draw_labels(target.group, shown, with_widths=not self.link.is_masked)
        await next_turn()
        doubtful = [line for line, one in enumerate(shown.trunks) if one.is_most_doubtful]
        line = shown.nearest(self._chosen_at) if self._chosen_at else None
        self.table.mark(next(iter(doubtful), -1) if line is None else line)
        self._show_chosen()
        self._ahead.start(
            background(_measure_ahead, self.link.session, self.link.browser.beside(1))
        )

    def _list(self, shown: ShownTrunks) -> None:
        self.shown, masked = shown, self.link.is_masked
        rows = []
        for one in shown.trunks:
            calibre = "" if masked else one.trunk.calibre * shown.measured.scale.size
            remarks = ["counts", *one.remarks] if one.trunk.used else one.remarks
            said = "; ".join(remarks) or one.trunk.reason
            rows.append((f"#{one.trunk.vessel}", one.kind, calibre, said))
        self.table.fill(["trunk", "kind", shown.measured.unit, ""], rows)
        self.table.native.setColumnHidden(2, masked)

    def _show_chosen(self) -> None:
        target, shown, chosen = self.link.target, self.shown, self.chosen
        if not (target and shown):
            return
        zone.draw_edges(target.group, shown, chosen)
        if chosen and (section := trunk_section(shown.measured, chosen.trunk)):
            with self.profile.drawing() as axes:
                plot_section(axes, section, shown.measured.unit, bare=self.link.is_masked)
        else:
            self.profile.erase()
        self.stage.refresh_soon.start()

    def _clear(self) -> None:
        self.job.drop()
        self.shown = None
        self.table.fill()
        self.profile.erase()
        for group in self.link.groups:
            group.hide(*ZONE_ROLES)

    def _on_click(self, layer: Layer, point: Point) -> None:
        if self.shown and (line := self.shown.nearest(point)) is not None:
            self.table.native.setCurrentCell(line, 0)

    def _why_no_trunk(self) -> str:
        return "" if self.chosen else "Choose a trunk first."


def _trunks_of(eye: Analysis) -> ShownTrunks:
    load_matplotlib()
    warm_up(*ZONE_ROLES)
    return ShownTrunks.of(eye)


def _measure_ahead(session: Session, eye_id: str | None) -> None:
    """Have the next eye's trunks ready by the time that this one is accepted."""
    with suppress(InputError):  # which is said when that eye is shown
        if eye_id and (eye := session.eye(eye_id)).disc:
            eye.measure()
