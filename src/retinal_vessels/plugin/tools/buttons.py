"""A widget's buttons for the tools."""

from functools import partial
from typing import Any

from magicgui.widgets import Container, FloatSpinBox, Label, PushButton

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.painting.brush import brush_scale
from retinal_vessels.plugin.controls.fields import CHECKED_STYLE
from retinal_vessels.plugin.controls.layout import column, row
from retinal_vessels.plugin.layers.input import Point
from retinal_vessels.plugin.layers.roles import warm_up
from retinal_vessels.plugin.stage.jobs import background, job, next_turn
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.plugin.tools.hand import Hand
from retinal_vessels.plugin.tools.mask import MaskEditor
from retinal_vessels.plugin.tools.table import MARKS, MASK_TOOLS, TOOLS, VESSEL_TOOLS
from retinal_vessels.tree.editing import swap_kind, toggle_mark

_SPECK = 20  # pixels, on a photograph 565 pixels across


class CorrectionTools(Part):
    """`buttons` has one for each tool that is named. That of the tool in hand is lit."""

    def __init__(self, stage: Stage, names: tuple[str, ...]) -> None:
        super().__init__(stage, stage.side_job(in_order=True, quiet=True))  # so no edit is dropped
        self._hand, self.mask = Hand.of(self.link), MaskEditor(stage, self.job)
        self.buttons = {name: self._button(name) for name in names}
        self._speck_scale: float | None = None
        self._hand.changed.connect(stage.refresh_soon.start)
        stage.native.destroyed.connect(partial(self._hand.let_go, self.mask))

    @property
    def is_in_hand(self) -> bool:
        return self._hand.tool in self.buttons

    def row(self, *names: str) -> Container[Any]:
        return row(*(self.buttons[name] for name in names))

    def mask_panel(self) -> Container[Any]:
        """Return the tools that finish a mask, which are the same in every widget."""
        stage = self.stage
        # magicgui's box for integers takes the focus whenever its value is set.
        self.speck_size = FloatSpinBox(
            value=_SPECK, min=2, max=10**6, step=1, tooltip="Smaller islands are specks."
        )
        self.speck_size.native.setDecimals(0)
        self.specks_button = stage.button(
            "Delete specks under",
            "Delete every island that is smaller than this.",
            lambda: self.mask.delete_specks(round(self.speck_size.value)),
            stage.why_no_vessels,
        )
        self.undo_button = stage.button(
            "Undo",
            "Take back your last correction, stroke or verdict of this eye. Key: U.",
            self.undo,
            self._why_no_edit,
            key="U",
        )
        self._speck_scale = 1
        return column(
            self.row(*MASK_TOOLS),
            row(self.specks_button, self.speck_size, Label(value="px"), self.undo_button),
        )

    @job
    async def pick(self, name: str) -> None:
        tool = TOOLS[name]
        if tool.role not in self.link.current()[0].group.layers:
            await background(warm_up, tool.role)
            self.link.layer(tool.role)
            await next_turn()
        self._hand.take(name, self.mask, self.release)
        self.status.say(tool.advice)
        if tool.mode == "pick":
            self.mask.prepare(name)

    def put_down(self) -> None:
        """Let a later click edit nothing, and select the photograph again."""
        target, layers = self.link.target, self.stage.viewer.layers
        if self.is_in_hand:
            self._hand.put_down()
            if target and target.group.image in layers:
                layers.selection.active = target.group.image

    def undo(self) -> None:
        self.mask.cancel()
        self.link.session.undo(self.link.current_id())
        self.link.sync()

    def follow(self) -> None:
        in_hand, target = self._hand.tool, self.link.target
        for name, button in self.buttons.items():
            button.native.setChecked(name == in_hand)
        if target and self._speck_scale:  # a speck stays the same share of the photograph
            scale = brush_scale(target.group.shape) ** 2
            self.speck_size.value = max(2, round(self.speck_size.value * scale / self._speck_scale))
            self._speck_scale = scale

    def release(self, tool: str, points: list[Point]) -> None:
        """Act on a click, which has one point, or on a drag."""
        is_click = len(points) == 1
        with self.status.reporting(quiet=True):
            if tool == "Trace":
                self.mask.add_waypoint(points[-1])
                return
            self.mask.cancel()
            if tool == "Delete" and is_click:
                self.mask.delete_at(points[0])
            elif tool == "Delete":
                self.mask.delete_within(points)
            elif tool == "Cut" and not is_click:
                self.mask.cut(points)
            elif tool in VESSEL_TOOLS and is_click:
                self.click(tool, points[0])

    @job
    async def click(self, tool: str, point: Point) -> None:
        """Swap the vessel at a point, or mark it."""
        session, eye_id = self.link.session, self.link.current_id()
        await next_turn()  # so that the eye is as any earlier click has left it
        eye = session.eye(eye_id)
        corrections = await background(_clicked, eye, tool, point)
        for name, correction in corrections.items():
            session.edit(eye_id, name, correction, eye.record[name].value)
        self.link.sync()
        # In place of any complaint about a miss.
        self.status.say(TOOLS[tool].advice if self.is_in_hand else "")

    def _button(self, name: str) -> PushButton:
        stage, tool = self.stage, TOOLS[name]
        tooltip = f"{tool.advice} Key: {tool.key}." if tool.key else tool.advice
        needs = [stage.why_no_vessels] if tool.role == "vessels" else []
        text = name.removesuffix(" strokes")
        button = stage.button(
            text, tooltip, partial(self.pick, name), stage.why_no_photograph, *needs, key=tool.key
        )
        button.native.setCheckable(True)
        button.native.setStyleSheet(CHECKED_STYLE)
        button.clicked.connect(lambda: self.follow())  # Qt has toggled it, whatever came of that
        return button

    def _why_no_edit(self) -> str:
        eye = self.stage.eye
        can_undo = eye and self.link.session.can_undo(eye.record.id)
        return "" if can_undo else "There is nothing to undo."


def _clicked(eye: Analysis, tool: str, point: Point) -> dict[str, Any]:
    """Return the findings that a click on a vessel changes."""
    tree = eye.measure().tree
    if tool == "Swap":
        return {"kinds": swap_kind(tree, eye.kinds, eye.get("vessels"), point)}
    before = {name: eye.get(name) or [] for name in MARKS.values()}
    after = toggle_mark(tree, before, MARKS[tool], point)
    return {name: after[name] for name in after if after[name] != before[name]}
