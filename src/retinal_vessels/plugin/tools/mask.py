"""Trace, Delete and Cut, which write into the mask of the vessels."""

import math
from collections.abc import Callable

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QTimer

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.painting import deleting
from retinal_vessels.painting.brush import Pixels
from retinal_vessels.painting.tracing.api import Tracer
from retinal_vessels.plugin.layers.geometry import circle
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.input import CLICK_SLACK, Point
from retinal_vessels.plugin.layers.roles import warm_up
from retinal_vessels.plugin.layers.syncing import layer_for
from retinal_vessels.plugin.stage.jobs import Jobs, background, job
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.tree.tree import grow_tree


class MaskEditor(Part):
    """Each edit is worked out in the `job`, in order, and is one step of undo."""

    def __init__(self, stage: Stage, queue: Jobs) -> None:
        super().__init__(stage, queue)
        self._tracer: tuple[object, Tracer] | None = None  # with what tells its photograph
        self._waypoint: Point | None = None
        self._pointer: Point = 0, 0
        # Moves that come while a preview is being drawn are merged into the last of them.
        self._preview_soon = QTimer(stage.native, singleShot=True, timeout=self._preview)

    @job
    async def prepare(self, tool: str) -> None:
        """Do now what would otherwise hold up the first move of the pointer."""
        target, eye = self.link.current()
        await background(warm_up, "tool")
        if tool == "Trace":
            await background(self._tracer_for, eye)
        self._draw(target, [])

    def follow(self) -> None:
        """Let go of the last photograph."""
        eye = self.stage.eye
        if self._tracer and not (eye and self._tracer[0] == _identity(eye)):
            self._tracer = None

    def add_waypoint(self, point: Point) -> None:
        """Trace from the last waypoint to this one. A second click on it ends the trace."""
        last, target = self._waypoint, self.link.current()[0]
        if last and math.dist(last, point) <= self._click_slack(target):
            self.cancel()
        elif not _is_inside(point, self.stage.eye):
            raise InputError("Click on a vessel, inside the field of view.")
        else:
            self._waypoint = self._pointer = point
            self._preview()
            if last:
                self.trace(last, point)

    def point_at(self, point: Point) -> None:
        self._pointer = point
        if self._waypoint:
            self._preview_soon.start()

    def outline(self, points: list[Point], *, closed: bool) -> None:
        if target := self.link.target:
            self._draw(target, [np.array([*points, points[0]] if closed else points)])

    def cancel(self) -> None:
        self._waypoint = None
        if target := self.link.target:
            target.group.hide("tool")

    def trace(self, start: Point, end: Point) -> None:
        def traced(eye: Analysis) -> Pixels:
            tracer = self._tracer_for(eye)
            return tracer.pixels(tracer.follow(start, end))

        self._edit(traced, 1, "Traced {} pixels. Click on, or press Esc to end the trace.")

    def delete_at(self, point: Point) -> None:
        def branch(eye: Analysis) -> Pixels:
            tree = grow_tree(eye.segments(), disc=eye.disc)
            return deleting.branch_at(eye.get("vessels"), tree, point)

        self._edit(branch, 0)

    def delete_within(self, outline: list[Point]) -> None:
        self._edit(lambda eye: deleting.lassoed(eye.get("vessels"), np.array(outline)), 0)

    def delete_specks(self, size: int) -> None:
        self._edit(lambda eye: deleting.specks(eye.get("vessels"), size), 0)

    def cut(self, line: list[Point]) -> None:
        self._edit(lambda eye: deleting.cut(eye.get("vessels"), np.array(line)), 0)

    @job
    async def _edit(
        self, find: Callable[[Analysis], Pixels], value: int, done: str = "Deleted {} pixels."
    ) -> None:
        session, (target, eye) = self.link.session, self.link.current()
        # The eye is read again in its turn, so that it holds every edit before this one.
        pixels = await background(lambda: find(session.eye(eye.record.id)))
        if not target.is_open:
            raise InputError("Another photograph was shown first, so the edit was not made.")
        write_pixels(target, layer_for(session, target.group, "vessels"), pixels, value)
        self.status.say(done.format(len(pixels[0])))
        self.link.sync()  # which says otherwise if the edit cannot be saved

    def _tracer_for(self, eye: Analysis) -> Tracer:
        known = self._tracer
        if known is None or known[0] != _identity(eye):
            known = self._tracer = _identity(eye), Tracer(eye.photograph)
        return known[1]

    def _preview(self) -> None:
        """Mark the last waypoint, and draw the walls of the vessel from there to the pointer."""
        target, eye, waypoint = self.link.target, self.stage.eye, self._waypoint
        if not (target and eye and waypoint):
            return
        lines = [circle(waypoint, self._click_slack(target), 12)]
        is_ready = self._tracer and self._tracer[0] == _identity(eye)
        if is_ready and self._pointer != waypoint and _is_inside(self._pointer, eye):
            lines += self._tracer_for(eye).follow(waypoint, self._pointer).walls()
        self._draw(target, lines)

    def _draw(self, target: Target, lines: list[AnyArray]) -> None:
        if target.is_open:
            target.group.show_lines("tool", lines, edge_width=self._click_slack(target) / 3)

    def _click_slack(self, target: Target) -> float:
        """Return how far a click may stray, in the photograph's pixels."""
        zoom = self.link.viewer.scene.camera.zoom * target.group.image.scale[-1]
        return CLICK_SLACK / zoom


def write_pixels(target: Target, layer: Labels, where: Pixels, value: int | AnyArray) -> None:
    """Write into the target's plane of a layer, so that napari's own undo takes it back too."""
    plane = () if target.plane is None else (np.full(len(where[0]), target.plane),)
    layer.data_setitem((*plane, *where), value)


def _identity(eye: Analysis) -> object:
    record = eye.record
    return record.id, record.origin.digest, record.recipe.settings, record["fov"].value


def _is_inside(point: Point, eye: Analysis | None) -> bool:
    y, x = np.rint(point).astype(int)
    return bool(eye and 0 <= y < eye.fov.shape[0] and 0 <= x < eye.fov.shape[1] and eye.fov[y, x])
