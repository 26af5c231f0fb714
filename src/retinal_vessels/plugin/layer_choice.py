"""The choice of a mask among the Labels layers."""

from collections.abc import Sequence
from typing import Any

from napari.layers import Labels

from retinal_vessels.plugin.controls import choice
from retinal_vessels.plugin.roles import MASKS, SET_ASIDE, tag_of
from retinal_vessels.plugin.workspace import Workspace


class LayerChoice:
    """`box` lists the photograph's masks and the user's own, those with `preferred` roles first.

    It follows that order as layers come and go, until the user makes a choice.
    """

    def __init__(
        self, workspace: Workspace, label: str, tooltip: str, preferred: Sequence[str]
    ) -> None:
        self._workspace, self._preferred = workspace, [*preferred, None]
        self._picked: Any = None
        self._listed: list[Any] = []
        self.box = choice(
            label, lambda _: [(layer.name, layer) for layer in self._layers()], tooltip
        )
        self.box.native.activated.connect(self._pick)

    def is_chosen(self) -> str:
        role = tag_of(self.box.value).get("role") if self.box.choices else "none"
        if role in self._preferred or (self.box.choices and self.box.value is self._picked):
            return ""
        first = "Segment the photograph, or choose" if "vessels" in self._preferred else "Choose"
        return f"{first} a Labels layer as the {self.box.label}. A file can be opened as Labels."

    def refresh(self) -> None:
        self.box.reset_choices()
        if (layers := self._layers()) != self._listed:
            self._listed = layers
            if layers:
                self.box.value = self._picked if self._picked in layers else layers[0]

    def _pick(self) -> None:
        self._picked = self.box.value
        self._workspace.changed.emit()

    def _layers(self) -> list[Any]:
        target = self._workspace.target
        own = [target.find(role) for role in MASKS if target and "FOV" not in role]
        layers = self._workspace.viewer.layers
        foreign = [
            layer
            for layer in reversed(layers)
            if isinstance(layer, Labels) and tag_of(layer).get("role") in (None, SET_ASIDE)
        ]

        def rank(layer: Any) -> int:
            role = tag_of(layer).get("role")
            return self._preferred.index(role) if role in self._preferred else len(self._preferred)

        return sorted([*(layer for layer in own if layer is not None), *foreign], key=rank)
