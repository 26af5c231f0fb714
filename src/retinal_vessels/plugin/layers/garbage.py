"""Keeping Python's garbage collector from holding the window.

A full collection searches all the objects of napari and its libraries, which stops every thread for
0.25 s, and napari asks for one with each layer that is removed. So while a window has our widgets,
the libraries' objects are frozen: left out of the search. No threshold changes.
"""

import gc
import sys
from weakref import WeakSet

from napari.components import LayerList
from napari.layers import Layer

from retinal_vessels.plugin.layers.roles import tag_of

_MANY_MODULES = 50  # imported since the last freeze, which are worth another
_MOST_STRANDED = 300e6  # bytes


class Freezer:
    """Freezing takes in whatever lives, layers too, and a frozen layer's memory never comes back.

    So removing one of the user's thaws everything until it is gone. Ours may strand a little first.
    """

    def __init__(self, layers: LayerList) -> None:
        self._layers = layers
        self._frozen: WeakSet[Layer] = WeakSet()
        self._leaving: WeakSet[Layer] = WeakSet()
        self._modules = self._stranded = 0
        self.freeze()

    def freeze(self) -> None:
        """Freeze, if enough has been imported and no removed layer is waiting to be collected."""
        is_due = len(sys.modules) > self._modules + _MANY_MODULES
        if is_due and all(layer in self._layers for layer in self._leaving):
            self._modules, self._frozen = len(sys.modules), WeakSet(self._layers)
            gc.freeze()

    def let_go(self, layer: Layer) -> None:
        is_users = not tag_of(layer)
        if layer in self._frozen:
            self._stranded += getattr(layer.data, "nbytes", 0)
            if is_users or self._stranded > _MOST_STRANDED:
                self.thaw()
        if layer not in self._frozen:
            self._leaving.add(layer)

    def end(self) -> None:
        self.thaw()
        self._modules = sys.maxsize

    def thaw(self) -> None:
        self._frozen, self._modules, self._stranded = WeakSet(), 0, 0
        gc.unfreeze()
