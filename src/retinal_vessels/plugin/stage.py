"""What every widget has: the choice of photograph, buttons that explain themselves, and a job."""

from collections.abc import Callable, Iterator
from typing import Any

from magicgui.widgets import Container, PushButton, Widget
from qtpy.QtCore import QTimer

from retinal_vessels.methods.model import Model
from retinal_vessels.plugin.controls import choice, column
from retinal_vessels.plugin.jobs import JobBar
from retinal_vessels.plugin.target import Target
from retinal_vessels.plugin.workspace import NO_PHOTOGRAPH, Workspace
from retinal_vessels.segmentation import Segmentation

Need = Callable[[], str]  # says what is lacking, or nothing


class Stage(Container[Any]):
    """The base of the widgets. A subclass makes its controls and passes them to `lay_out`."""

    needs_photograph = True

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(labels=False)
        self.workspace = Workspace.of(napari_viewer)
        self.viewer = self.workspace.viewer
        self.job = JobBar()
        self.photograph = choice(
            "photograph",
            lambda _: [(layer.name, layer) for layer in self.workspace.photographs],
            "The image layer to work on.",
        )
        self.chooser = column(self.photograph, labels=True)
        self._about: object = None  # the photograph that the status speaks of
        self._buttons: list[tuple[PushButton, str, tuple[Need, ...]]] = []
        self.photograph.native.activated.connect(
            lambda _: self.workspace.choose(self.photograph.value)
        )
        # A child timer merges bursts of changes, and is disconnected when the widget is closed.
        self._refresh_soon = QTimer(self.native, singleShot=True, timeout=self.refresh)
        self.workspace.changed.connect(self._refresh_soon.start)

    def lay_out(self, *widgets: Widget) -> None:
        self.extend([self.chooser, *widgets, self.job])
        self.native.layout().addStretch()
        self.refresh()

    def button(
        self, text: str, tooltip: str, action: Callable[[], Any], *needs: Need
    ) -> PushButton:
        """Return a button that is disabled, and says why, while a need is not met."""

        def clicked() -> None:
            with self.job.reporting():
                action()

        button = PushButton(text=text, tooltip=tooltip)
        button.clicked.connect(clicked)
        self._buttons.append((button, tooltip, needs))
        return button

    def refresh(self) -> None:
        """Bring the controls up to date with the workspace."""
        self.photograph.reset_choices()
        if target := self.workspace.target:
            self.photograph.value = target.layer
        if self.needs_photograph and self._about != (key := target and target.key):
            self._about = key
            if not self.job.busy or self.job.status.value == NO_PHOTOGRAPH:
                self.job.say("")
        for button, tooltip, needs in self._buttons:
            lacking = next(filter(None, (need() for need in needs)), "")
            button.enabled, button.tooltip = not lacking, lacking or tooltip
        if self.needs_photograph and not target and not self.job.status.value:
            self.job.say(NO_PHOTOGRAPH)

    def has_photograph(self) -> str:
        return "" if self.workspace.target else NO_PHOTOGRAPH

    def has_result(self) -> str:
        target, shown = self.workspace.target, self.workspace.shown
        if target and shown and shown.key == target.key:
            return ""
        return "There is no result yet. Segment this photograph first."

    def show_result(
        self, target: Target, result: Segmentation, model: Model[Any]
    ) -> Iterator[None]:
        yield from self.workspace.show(target, result, model)
        if result.problem:
            self.job.warn(result.problem)
        else:
            share = result.mask.sum() / result.fov.sum()
            self.job.say(f"{share:.1%} of the field of view is vessel. {result.doubt}")
