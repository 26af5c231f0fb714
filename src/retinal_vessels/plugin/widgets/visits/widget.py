"""The Visits widget: say who is who, and flick between the aligned visits of an eye."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from magicgui.widgets import CheckBox, LineEdit
from napari import Viewer
from napari.layers import Layer

from retinal_vessels.errors import InputError
from retinal_vessels.plugin.controls.fields import asking
from retinal_vessels.plugin.controls.layout import row, tabs
from retinal_vessels.plugin.controls.plot import Plot, load_matplotlib
from retinal_vessels.plugin.controls.table import TextTable
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.input import Point, on_click
from retinal_vessels.plugin.stage.jobs import job, with_progress
from retinal_vessels.plugin.stage.stage import Stage
from retinal_vessels.plugin.widgets.visits import plots
from retinal_vessels.progress import Progress
from retinal_vessels.study.storage.ledger import Ledger

if TYPE_CHECKING:
    from retinal_vessels.study.visits.aligned import AlignedVisits, View

_ROLES = ("visit", "change", "compared piece")
_SHEETS = "Sheets (*.csv *.tsv *.txt *.xlsx *.xlsm)"
_CLICK_REACH = 1 / 30  # of the frame's shorter side


class VisitsWidget(Stage):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.aligned: AlignedVisits | None = None
        self.position = 0  # of the view that is shown
        self._target: Target | None = None
        self._point: Point | None = None  # whose profiles are plotted, in the frame
        self.names = LineEdit(
            tooltip="How each file's name gives its person, eye and visit. {} skips a part."
        )
        self.names.native.setPlaceholderText("{person}_{eye}_{visit}")
        self.sheet_button = self.button(
            "Choose a sheet…",
            "A CSV or Excel sheet with the column file, and any of person, eye, visit, date, "
            "camera, pixel_size, axial_length and your own.",
            asking(self.describe, "Choose a sheet", "open", _SHEETS),
            self._why_no_details,
        )
        self.names_button = self.button(
            "Read names",
            "Take the person, eye and visit from each file's name, by this pattern.",
            lambda: self.describe(names=self.names.value or self.names.native.placeholderText()),
            self._why_no_details,
        )
        self.call_button = self.button(
            "Show this eye's visits",
            "Align the photographs of this eye, and colour its vessels by their change.",
            self.show_visits,
            self._why_no_details,
            self._why_no_person,
        )
        self.flick_button = self.button(
            "Next visit (N)",
            "Show the next photograph in the same place. Shift-N shows the one before.",
            partial(self.flick, 1),
            lambda: "" if self.aligned else "Show this eye's visits first.",
        )
        self.colours = CheckBox(
            text=f"Colour vessels: {plots.LEGEND}",
            value=True,
            tooltip="The change in each vessel's calibre since the first visit.",
        )
        self.table = TextTable(
            "Each photograph's change since the first, in per cent.", self.show_view
        )
        self.course = Plot(self.viewer, "The change at each visit, with 95% confidence intervals.")
        self.profiles = Plot(self.viewer, "Click a vessel to see both profiles, at the same blur.")
        self.tabs = tabs(Photographs=self.table, Change=self.course, Profiles=self.profiles)
        self.lay_out(
            row(self.sheet_button),
            row(self.names, self.names_button),
            self.colours,
            pinned=row(self.call_button, self.flick_button),
            results=self.tabs,
        )
        self.colours.changed.connect(self._draw)
        on_click(self.viewer, self.native, self._on_click)
        back, on = (partial(self._on_key, by) for by in (-1, 1))
        self.link.keys.bind(self.native, {"N": on, "Shift-N": back})

    def __call__(self) -> None:
        self.show_visits()

    @job
    async def describe(self, sheet: Path | None = None, names: str | None = None) -> None:
        """Give the listed photographs their details, from a sheet or from their names."""
        self.put_away()
        remark = await with_progress(self.session.listed.describe, sheet, names)
        self.link.sync()
        if remark:
            self.status.warn(remark)
        else:
            self.status.say("Every photograph is described.")

    @job
    async def show_visits(self) -> None:
        target, eye = self.link.current()
        eye_id, frame = eye.record.id, target.group.shape
        aligned = await with_progress(_aligned, self.session.study_of(eye_id).ledger, eye_id, frame)
        if not (target.is_open and aligned.views):
            return
        self.aligned, self._target, self._point = aligned, target, None
        self.table.fill(*plots.photograph_rows(aligned))
        plots.plot_course(self.course, aligned.rows)
        self.profiles.erase()
        ids = [view.shot.id for view in aligned.views]
        self.show_view(ids.index(eye_id) if eye_id in ids else 0)

    def flick(self, by: int) -> None:
        if self.aligned:
            self.show_view((self.position + by) % len(self.aligned.views))

    def show_view(self, position: int) -> None:
        if not self.aligned:
            return
        self.position = position
        self.table.mark(position)
        self.status.say(plots.caption(self.aligned, self.aligned.views[position]))
        self._draw()

    def show_profiles(self, point: Point) -> None:
        """Plot the two profiles of the compared piece that is nearest to a point of the frame."""
        self._point = point
        self.tabs.setCurrentWidget(self.profiles.native)
        self._draw()

    def put_away(self) -> None:
        """Stop showing the visits, so that the photograph's own layers can be seen again."""
        if self._target and self._target.group.is_open:
            self._target.group.hide(*_ROLES)
        if self.aligned:
            self.table.fill()
            self.course.erase()
            self.profiles.erase()
        self.aligned = self._target = None

    def leave(self) -> None:
        self.job.cancel()
        self.put_away()

    def follow(self) -> None:
        if self._target and not self._target.is_open:
            self.put_away()

    def _draw(self) -> None:
        if not (self.aligned and self._target and self._target.is_open):
            return
        view, group = self.aligned.views[self.position], self._target.group
        layer = group.show("visit", view.pixels)
        layer.name = f"visit {view.shot.visit or view.shot.date}: {view.shot.file}"
        if self.colours.value:
            group.show_lines("change", *plots.coloured_vessels(self.aligned, view))
        else:
            group.hide("change")
        if self._point:
            self._draw_profiles(view, self._point)

    def _draw_profiles(self, view: "View", point: Point) -> None:
        assert self.aligned and self._target
        fit, group = self.aligned.fit, self._target.group
        piece = view.change and view.change.piece_at(fit.from_frame(np.array(point)))
        if piece:
            line = fit.into_frame(piece.line)
            if np.hypot(*(line - point).T).min() <= _CLICK_REACH * min(group.shape):
                group.show("compared piece", line[[len(line) // 2]])
                plots.plot_profiles(self.profiles, view, piece)
                return
        group.hide("compared piece")
        with self.profiles.drawing() as axes:
            axes.set_axis_off()
            axes.text(0, 0.5, "No vessel here is compared with the first visit.")

    def _on_key(self, by: int) -> None:
        if self.aligned:
            self.flick(by)
        elif self.native.isVisible() and not self.job.busy:
            self.press(self.call_button)

    def _on_click(self, layer: Layer, point: Point) -> None:
        if self._target and self._target.group.has(layer):
            self.show_profiles(point)

    def _why_no_details(self) -> str:
        return "" if len(self.session.listed.rows.table) else "Open a study first."

    def _why_no_person(self) -> str:
        if (eye := self.eye) and eye.record.details.get("person"):
            return ""
        return "This photograph has no person yet. Choose a sheet, or read the names."


def _aligned(
    ledger: Ledger, eye_id: str, frame: tuple[int, int], progress: Progress
) -> "AlignedVisits":
    from retinal_vessels.study.visits.aligned import align
    from retinal_vessels.study.visits.comparing import eyes_of

    load_matplotlib()
    eyes = (eye for eye in eyes_of(ledger, {}) if eye_id in (shot.id for shot in eye.shots))
    if (eye := next(eyes, None)) is None or len(eye.shots) < 2:
        raise InputError("The study has no other photograph of this eye.")
    return align(eye, ledger.eye, frame, progress)
