"""The choice of a mask: the eye's own vessels, or a Labels layer."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Labels

from retinal_vessels.arrays import AnyArray
from retinal_vessels.plugin.controls.fields import Choice
from retinal_vessels.plugin.layers.contents import read_plane
from retinal_vessels.plugin.layers.roles import tag_of
from retinal_vessels.plugin.stage.stage import Stage

VESSELS = "vessels"  # the finding, whether or not a layer shows it
_ROLES = ("new result", "expert", "second observer")


class LayerChoice(Choice):
    """Lists the photograph's masks and the user's own, those with `preferred` roles first.

    It follows that order until the user makes a choice, which holds for that photograph. A mask
    of the user's that went with one photograph is never chosen for another unasked.
    """

    def __init__(self, stage: Stage, label: str, tooltip: str, preferred: Sequence[str]) -> None:
        self._stage, self._link, self._preferred = stage, stage.link, [*preferred, None]
        self._picked: tuple[object, Labels | str | None] = None, None
        self._listed: object = None
        super().__init__(label, lambda _: self._masks(), tooltip)
        self.picked.connect(self._pick)
        stage.followers.append(self._follow)

    def why_no_choice(self) -> str:
        if self.choices:
            picked = self._picked == (self._key, self.value)
            if picked or self._rank(self.value) < len(self._preferred):
                return ""
        first = "Segment the photograph, or choose" if VESSELS in self._preferred else "Choose"
        return f"{first} a Labels layer as the {self.label}. A file can be opened as Labels."

    def read(self) -> AnyArray:
        """Return a copy of the chosen mask, which from now on goes with this photograph."""
        chosen, target, eye = self.value, self._link.target, self._stage.eye
        if chosen == VESSELS and eye:
            return eye.get("vessels")
        if target and chosen.ndim == 2:
            self._link.owners[chosen.unique_id] = target.key
        return np.array(read_plane(chosen, target.plane if target else None))

    def _follow(self) -> None:
        choices = self._masks()
        if (self._key, choices) != self._listed:
            self._listed, values = (self._key, choices), [value for _, value in choices]
            self.reset_choices()
            key, picked = self._picked
            if values:
                self.display(picked if key == self._key and picked in values else values[0])

    @property
    def _key(self) -> object:
        return target.key if (target := self._link.target) else None

    def _pick(self) -> None:
        self._picked = self._key, self.value
        self._link.notify()

    def _masks(self) -> list[tuple[str, Labels | str]]:
        target, layers = self._link.target, self._link.viewer.layers
        own = [target.group.layers.get(role) for role in _ROLES] if target else []
        foreign = [
            layer for layer in [*layers][::-1] if isinstance(layer, Labels) and not tag_of(layer)
        ]
        choices = [(layer.name, layer) for layer in (*own, *foreign) if layer is not None]
        if target and not self._stage.why_no_vessels():
            choices.append((f"{target.group.image.name} vessels", VESSELS))
        return sorted(choices, key=lambda entry: self._rank(entry[1]))

    def _rank(self, value: Labels | str) -> int:
        role: str | None = VESSELS
        of_another = False
        if not isinstance(value, str):
            role = tag_of(value).get("role")
            owner = self._link.owners.get(value.unique_id, self._key)
            of_another = role is None and owner != self._key
        if of_another or role not in self._preferred:
            return len(self._preferred)
        return self._preferred.index(role)
