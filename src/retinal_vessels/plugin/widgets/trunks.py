"""The part of Review in which a grader checks the vessels behind CRAE and CRVE."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QSizePolicy

from retinal_vessels.analysis.eye import MEASURED_FROM, Analysis
from retinal_vessels.errors import InputError
from retinal_vessels.measurement.calibre.cross_sections import trunk_section
from retinal_vessels.plugin.controls import column, fill, new_table, row
from retinal_vessels.plugin.grading import ShownTrunk, ShownTrunks
from retinal_vessels.plugin.layers import zone
from retinal_vessels.plugin.layers.group import Group
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.styles import ZONE_ROLES, warm_up
from retinal_vessels.plugin.plot import Plot, load_matplotlib, plot_section
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.tools.table import MARKS, VESSEL_TOOLS
from retinal_vessels.plugin.widgets.clicks import Point, on_click
from retinal_vessels.plugin.widgets.tools import CorrectionTools
from retinal_vessels.progress import Progress

_TOOLTIPS = {
    "Swap": "Turn the chosen trunk from artery to vein or back, out to its tips.",
    "Leave out": "Keep the chosen trunk out of CRAE and CRVE, or take that back.",
    "Put in": "Count the chosen trunk whatever its width, or take that back.",
    "Branches": "Count the chosen trunk's branches in its place, or take that back.",
}
_PROFILE_HEIGHT = 130  # pixels


class TrunkView:
    """While it `is_on`, every eye is shown at zone B, and `panel` lists its trunks."""

    def __init__(self, stage: Stage, tools: CorrectionTools) -> None:
        self._stage, self._link, self._tools = stage, stage.link, tools
        self._job, self._ahead = stage.side_job(), stage.side_job()
        self.is_on = False
        self.shown: ShownTrunks | None = None
        self._asked: tuple[object, object] = None, None  # the photograph, and its findings
        self._chosen_at: Point | None = None  # where the grader's choice lay before an edit
        self._hidden: dict[Group, set[str]] = {}
        self._zoomed: object = None
        self.table = new_table("The vessels through zone B. Click one here or in the photograph.")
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
        self.table.native.currentCellChanged.connect(lambda *_: self._show_chosen())
        link = stage.link  # which the stage itself may no longer have when it is destroyed
        stage.native.destroyed.connect(lambda: setattr(link, "shows_zone", False))
        on_click(stage.viewer, stage.native, self._on_click)

    @property
    def chosen(self) -> ShownTrunk | None:
        line, target = self.table.native.currentRow(), self._link.target
        is_this_eyes = target and target.key == self._asked[0]  # a step may have come just now
        return self.shown.trunks[line] if self.shown and is_this_eyes and line >= 0 else None

    def toggle(self) -> None:
        self.is_on = self._link.shows_zone = not self.is_on
        if self.is_on:
            self._tools.put_down()
        else:
            self._clear()
            for group, roles in self._hidden.items():
                for role in roles & group.layers.keys():
                    group.layers[role].visible = True
            self._hidden, self._zoomed, self._asked = {}, None, (None, None)
            self._stage.viewer.reset_view()
        self._stage.refresh()

    def act(self, tool: str) -> None:
        if chosen := self.chosen:
            self._chosen_at = chosen.trunk.at
            self._tools.click(tool, chosen.marks.get(MARKS.get(tool, ""), chosen.trunk.at))

    def refresh(self) -> None:
        target, eye = self._link.target, self._stage.eye
        if not (self.is_on and target and eye):
            return
        if not self._tools.is_in_hand:
            covering = zone.covering_roles(target.group)
            self._hidden.setdefault(target.group, set()).update(covering)
            target.group.hide(*covering)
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

    def _measure(self, target: Target, eye: Analysis) -> None:
        if not (eye.disc and eye.record["vessels"].value and eye.record["kinds"].value):
            self._clear()
            self._stage.job.say(
                "Zone B needs a disc, and arteries and veins. Measure the eye first."
            )
            return

        def work(_: Progress) -> ShownTrunks:
            load_matplotlib()
            warm_up(*ZONE_ROLES)
            return ShownTrunks.of(eye)

        self._job.start(work, partial(self._show, target), quiet=True)

    def _show(self, target: Target, shown: ShownTrunks) -> Iterator[None]:
        if not target.is_open:
            return
        self.shown, masked = shown, self._link.grading.masked
        rows = [
            (
                f"#{one.trunk.vessel}",
                one.kind,
                "" if masked else one.trunk.calibre * shown.measured.scale.size,
                "; ".join([*["counts"] * one.trunk.used, *one.remarks]) or one.trunk.reason,
            )
            for one in shown.trunks
        ]
        fill(self.table, ["trunk", "kind", shown.measured.unit, ""], rows)
        self.table.native.setColumnHidden(2, masked)
        zone.draw_labels(target.group, shown, with_widths=not masked)
        yield
        doubtful = [line for line, one in enumerate(shown.trunks) if one.is_most_doubtful]
        line = shown.nearest(self._chosen_at) if self._chosen_at else None
        self.table.native.blockSignals(True)
        self.table.native.setCurrentCell(next(iter(doubtful), -1) if line is None else line, 0)
        self.table.native.blockSignals(False)
        self._show_chosen()
        self._measure_next()

    def _show_chosen(self) -> None:
        target, shown, chosen = self._link.target, self.shown, self.chosen
        if not (target and shown):
            return
        zone.draw_edges(target.group, shown, chosen)
        if chosen and (section := trunk_section(shown.measured, chosen.trunk)):
            with self.profile.drawing() as axes:
                plot_section(axes, section, shown.measured.unit, bare=self._link.grading.masked)
        else:
            self.profile.erase()
        self._stage.refresh_soon.start()

    def _measure_next(self) -> None:
        """Have the next eye's trunks ready by the time that this one is accepted."""
        session, eye_id = self._link.session, self._link.listing.beside(self._link.position, 1)

        def work(_: Progress) -> None:
            with suppress(InputError):  # which is said when that eye is shown
                if eye_id and (eye := session.eye(eye_id)).disc:
                    eye.measure()

        self._ahead.start(work, lambda _: None, quiet=True)

    def _clear(self) -> None:
        self._job.drop()
        self.shown = None
        fill(self.table, [], [])
        self.profile.erase()
        for group in self._link.groups:
            group.hide(*ZONE_ROLES)

    def _on_click(self, layer: Layer, point: Point) -> None:
        if self.shown and (line := self.shown.nearest(point)) is not None:
            self.table.native.setCurrentCell(line, 0)

    def _why_no_trunk(self) -> str:
        return "" if self.chosen else "Choose a trunk first."
