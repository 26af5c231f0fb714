"""A widget's buttons for the tools."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from magicgui.widgets import Container, Label, PushButton, SpinBox

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.painting.brush import brush_scale
from retinal_vessels.plugin.controls import CHECKED_STYLE, column, row
from retinal_vessels.plugin.layers.styles import warm_up
from retinal_vessels.plugin.stage import Stage
from retinal_vessels.plugin.tools.hand import UNDO_KEY, Hand
from retinal_vessels.plugin.tools.mask import MaskEditor
from retinal_vessels.plugin.tools.table import MARKS, TOOLS, VESSEL_TOOLS
from retinal_vessels.plugin.widgets.clicks import Point
from retinal_vessels.progress import Progress
from retinal_vessels.tree.editing import swap_kind, toggle_mark

MASK_TOOLS = ("Trace", "Delete", "Cut", "Add", "Erase")
_SPECK = 20  # pixels, on a photograph 565 pixels across


class CorrectionTools:
    """`buttons` has one for each tool that is named. That of the tool in hand is lit."""

    def __init__(self, stage: Stage, names: tuple[str, ...]) -> None:
        self._stage, self._link, self._hand = stage, stage.link, Hand.of(stage.link)
        self.job = stage.side_job()  # so that training never drops an edit
        self.mask = MaskEditor(stage, self.job)
        self.buttons = {name: self._button(name) for name in names}
        self._keys = {TOOLS[name].key: button for name, button in self.buttons.items()}
        self._speck_scale: float | None = None
        self._hand.changed.connect(stage.refresh_soon.start)
        self._hand.register(self, stage.native)

    @property
    def is_in_hand(self) -> bool:
        return self._hand.tool in self.buttons

    def mask_panel(self) -> Container[Any]:
        """Return the tools that finish a mask, which are the same in every widget."""
        stage = self._stage
        self.speck_size = SpinBox(
            value=_SPECK, min=2, max=10**6, tooltip="Islands of fewer pixels than this are specks."
        )
        self.specks_button = stage.button(
            "Delete specks under",
            "Delete every island that is smaller than this.",
            lambda: self.mask.delete_specks(self.speck_size.value),
            stage.why_no_vessels,
        )
        self.undo_button = self._keys[UNDO_KEY] = stage.button(
            "Undo",
            f"Take back your last correction, stroke or verdict of this eye. Key: {UNDO_KEY}.",
            self.undo,
            self._why_no_edit,
        )
        self._speck_scale = 1
        return column(
            row(*(self.buttons[name] for name in MASK_TOOLS)),
            row(self.specks_button, self.speck_size, Label(value="px"), self.undo_button),
        )

    def pick(self, tool: str) -> None:
        def take() -> None:
            self._hand.take(tool, self)
            self._stage.job.say(TOOLS[tool].advice)
            if TOOLS[tool].mode == "pick":
                self.mask.prepare(tool)

        def add_layer(_: None) -> Iterator[None]:
            self._link.layer(role)
            yield
            take()

        role = TOOLS[tool].role
        if role in self._link.current()[0].group.layers:
            take()
        else:
            self.job.start(lambda _: warm_up(role), add_layer, after_others=True)

    def put_down(self) -> None:
        """Let a later click edit nothing, and select the photograph again."""
        target, layers = self._link.target, self._stage.viewer.layers
        if self.is_in_hand:
            self._hand.put_down()
            if target and target.group.image in layers:
                layers.selection.active = target.group.image

    def undo(self) -> None:
        self.cancel()
        self._link.session.undo(self._link.current()[1])
        self._link.sync()

    def refresh(self) -> None:
        in_hand, target = self._hand.tool, self._link.target
        for name, button in self.buttons.items():
            button.native.setChecked(name == in_hand)
        if target and self._speck_scale:  # a speck stays the same share of the photograph
            scale = brush_scale(target.group.shape) ** 2
            self.speck_size.value = max(2, round(self.speck_size.value * scale / self._speck_scale))
            self._speck_scale = scale

    def is_shown(self) -> bool:
        return self._stage.native.isVisible()

    def press_key(self, key: str) -> bool:
        if key in self._keys:
            self._stage.press(self._keys[key])
        return key in self._keys

    def hover(self, tool: str, point: Point) -> None:
        if tool == "Trace":
            self.mask.point_at(point)

    def drag(self, tool: str, points: list[Point]) -> None:
        if tool in ("Delete", "Cut"):
            self.mask.outline(points, closed=tool == "Delete")

    def release(self, tool: str, points: list[Point]) -> None:
        is_click = len(points) == 1
        with self.job.reporting(quiet=True):
            if tool == "Trace":
                self.mask.add_waypoint(points[-1])
                return
            self.cancel()
            if tool == "Delete" and is_click:
                self.mask.delete_at(points[0])
            elif tool == "Delete":
                self.mask.delete_within(points)
            elif tool == "Cut" and not is_click:
                self.mask.cut(points)
            elif tool in VESSEL_TOOLS and is_click:
                self.click(tool, points[0])

    def cancel(self) -> None:
        self.mask.cancel()

    def click(self, tool: str, point: Point) -> None:
        """Swap the vessel at a point, or mark it."""
        session, eye_id = self._link.session, self._link.current()[1]

        def work(_: Progress) -> tuple[Analysis, dict[str, Any]]:
            eye = session.eye(eye_id)  # as it is after any earlier click
            tree = eye.measure().tree
            if tool == "Swap":
                return eye, {"kinds": swap_kind(tree, eye.kinds, eye.get("vessels"), point)}
            before = {name: eye.get(name) or [] for name in MARKS.values()}
            after = toggle_mark(tree, before, MARKS[tool], point)
            return eye, {name: after[name] for name in after if after[name] != before[name]}

        def finish(outcome: tuple[Analysis, dict[str, Any]]) -> None:
            seen, corrections = outcome
            for name, correction in corrections.items():
                session.edit(eye_id, name, correction, seen.record[name].value)
            self._link.sync()
            # In place of any complaint about a miss.
            self._stage.job.say(TOOLS[tool].advice if self.is_in_hand else "")

        self.job.start(work, finish, quiet=True, after_others=True)

    def _button(self, name: str) -> PushButton:
        stage, tool = self._stage, TOOLS[name]
        tooltip = f"{tool.advice} Key: {tool.key}." if tool.key else tool.advice
        needs = [stage.why_no_vessels] if tool.role == "vessels" else []
        text = name.removesuffix(" strokes")
        button = stage.button(
            text, tooltip, partial(self.pick, name), stage.why_no_photograph, *needs
        )
        button.native.setCheckable(True)
        button.native.setStyleSheet(CHECKED_STYLE)
        button.clicked.connect(lambda: self.refresh())  # Qt has toggled it, whatever came of that
        return button

    def _why_no_edit(self) -> str:
        eye = self._stage.eye
        return (
            ""
            if eye and self._link.session.can_undo(eye.record.id)
            else "There is nothing to undo."
        )
