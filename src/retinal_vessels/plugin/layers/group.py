"""A photograph's layer, and the layers that show what belongs to it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels, Layer

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.findings.values import Value
from retinal_vessels.photograph.pixels import stack_depth
from retinal_vessels.plugin.layers import private
from retinal_vessels.plugin.layers.adapters import ADAPTERS
from retinal_vessels.plugin.layers.contents import Plane, checksum, full_data, refill, set_options
from retinal_vessels.plugin.layers.geometry import as_vectors, coloured_vectors
from retinal_vessels.plugin.layers.roles import KEY, PREVIEWS, STYLES, layer_data
from retinal_vessels.plugin.layers.series import Series
from retinal_vessels.plugin.session.memory import is_huge

_UNPLACED = {"scale": 1, "translate": 0, "units": "pixel"}
_RANKS = {role: rank for rank, role in enumerate(STYLES)}


class Drawn(NamedTuple):
    """The eye and the values that a layer was given, and a `fingerprint` of its contents then."""

    eye_id: str
    value: Value | None
    prediction: Value | None
    fingerprint: object = None


@dataclass(eq=False)
class Group:
    """An `image` layer, the id of the eye in each of its planes, and our `layers` by role.

    It stays open while any of these layers is, so that edits outlive the photograph's layer. A
    `browsed` group shows one eye of the list after another. `signatures` tell whether a plane's
    pixels are still its eye's, and `missing` has the roles whose layers are still to be added.
    """

    viewer: Viewer
    image: Layer
    browsed: bool = False
    eyes: dict[Plane, str] = field(default_factory=dict)
    layers: dict[str, Layer] = field(default_factory=dict)
    drawn: dict[tuple[str, Plane], Drawn] = field(default_factory=dict)
    signatures: dict[Plane, object] = field(default_factory=dict)
    missing: set[str] = field(default_factory=set)
    _checksums: dict[str, int] = field(default_factory=dict)  # of the labels that are no finding
    _stacked: tuple[object, int] = None, 0

    @property
    def is_open(self) -> bool:
        return self.image in self.viewer.layers or bool(self.layers)

    @property
    def depth(self) -> int:
        """How many photographs the layer stacks, or 0. Telling that may mean reading its pixels."""
        data = full_data(self.image)
        if self._stacked[0] != (key := (id(data), data.shape)):
            self._stacked = key, stack_depth(data)
        return self._stacked[1]

    @property
    def planes(self) -> list[Plane]:
        return [*range(self.depth)] or [None]

    @property
    def plane(self) -> Plane:
        """The one that the sliders are on."""
        if not (depth := self.depth):
            return None
        point = (0,) * self.image.ndim + tuple(self.viewer.dims.point)
        return int(np.clip(round(self.image.world_to_data(point)[0]), 0, depth - 1))

    @property
    def shape(self) -> tuple[int, int]:
        height, width = full_data(self.image).shape[: self.image.ndim][-2:]
        return height, width

    @property
    def thinning(self) -> int:
        """The step between the pixels that a smooth map shows. One may be given thinned already."""
        return 4 if is_huge(self.shape) and not self.depth else 1

    def has(self, layer: Layer | None) -> bool:
        return layer is self.image or layer in self.layers.values()

    def put(self, role: str, data: Any, plane: Plane = None, **options: Any) -> Layer:
        """Fill a role's layer, or a `plane` of it. What could be undone there is forgotten."""
        self._release_if_edited(role)
        layer, line_width = self.layers.get(role), max(1.0, min(self.shape) / 450)
        sizes = {name: size * line_width for name, size in STYLES[role].sizes.items()}
        if STYLES[role].smooth and plane is None:
            scale = self.thinning * np.array(self.image.scale[-2:])
            if data.shape == self.shape:
                data = np.ascontiguousarray(data[:: self.thinning, :: self.thinning])
            if layer is None or not np.array_equal(layer.scale, scale):
                options["scale"] = scale
        if layer is None and plane is None:
            layer = self._add(role, data, self._placement(2) | options | sizes)
        else:
            if layer is None:
                stack = np.zeros((len(self.planes), *data.shape), data.dtype)
                layer = self._add(role, stack, self._placement(3) | options)
            refill(layer, data, plane, options | sizes)
        set_options(layer, {f"current_{name}": size for name, size in sizes.items()})
        self.adopt(role, layer)
        return layer

    def show(self, role: str, data: Any, plane: Plane = None, **options: Any) -> Layer:
        """Fill a role's layer, and bring it into view."""
        self.put(role, data, plane, **options)
        return self.reveal(role)

    def show_lines(
        self, role: str, lines: Sequence[AnyArray], colours: Any = None, **options: Any
    ) -> Layer:
        """Show (n, 2) lines, each in its one of the RGBA `colours` if there are any."""
        # A line that leaves the photograph widens napari's axes, and that redraws every layer.
        corner = np.subtract(self.shape, 1)
        lines = [line.clip(0, corner) for line in lines]
        if lines and colours is not None:
            vectors, options["edge_color"] = coloured_vectors(lines, colours)
        else:
            vectors = as_vectors(lines)
        layer = self.show(role, vectors, **options)
        private.skip_thumbnails(layer)
        return layer

    def put_series(self, role: str, series: Series, plane: Plane, axis: str) -> Layer:
        """Show a series on a slider of its own, which is named `axis`."""
        images, place = series.maps, self._placement(2 if plane is None else 3)
        scale = np.array(place["scale"][-2:])
        place["translate"][-2:] = place["translate"][-2:] + scale * series.corner
        place["scale"][-2:] = scale * series.step
        if plane is not None:
            place["translate"][0] += plane * place["scale"][0]
            images = images[:, None]
            self.remove(role)
        options = {name: [first, *place[name]] for name, first in _UNPLACED.items()}
        if self.viewer.dims.ndim >= images.ndim:  # another series shares the slider
            self.viewer.dims.set_point(-images.ndim, 0)
        if role in self.layers:
            return self.put(role, images, scale=options["scale"], translate=options["translate"])
        labels = (axis, "photograph", "y", "x") if plane is not None else (axis, "y", "x")
        return self._add(role, images, {**options, "axis_labels": labels})

    def adopt(self, role: str, layer: Layer) -> None:
        """Count a layer as the role's, with the contents that it has now."""
        self.layers[role] = layer
        if isinstance(layer, Labels) and role not in ADAPTERS:
            self._checksums[role] = checksum(layer.data)
        layer.editable = role not in ("FOV", "new result")

    def reveal(self, role: str) -> Layer:
        """Make a layer visible, over its own photograph and under nothing opaque."""
        if role in PREVIEWS:
            self.hide(*(other for other in PREVIEWS if other != role))
        set_options(self.layers[role], {"visible": True})
        self.bring_forward()
        return self.layers[role]

    def bring_forward(self) -> None:
        """Show the photograph and its layers, if an image that is not theirs hides them."""
        layers = self.viewer.layers
        for layer in list(layers)[min(self._positions(), default=len(layers)) :]:
            is_opaque = isinstance(layer, Image) and layer.visible and layer.blending != "additive"
            if is_opaque and not self.has(layer):
                self.bring_to_top()
                return

    def bring_to_top(self) -> None:
        layers, own = self.viewer.layers, self._positions()
        if own[0] != len(layers) - len(own):
            private.draw_now(self.viewer)
            layers.move_multiple(own, len(layers))

    def hide(self, *roles: str) -> list[Layer]:
        """Return the layers that were visible, for `show_again`."""
        shown = [layer for role, layer in self.layers.items() if role in roles and layer.visible]
        for layer in shown:
            layer.visible = False
        return shown

    def remove(self, *roles: str) -> None:
        for _ in self.remove_in_steps(roles):
            pass

    def remove_in_steps(
        self, roles: Collection[str], *, with_image: bool = False
    ) -> Iterator[None]:
        """Remove a layer in each step. As one batch, they make napari collect garbage only once."""
        layers = self.viewer.layers
        if not (with_image or self.layers.keys() & roles):
            return
        with layers.batched_update():
            for role in roles:
                self._release_if_edited(role)
                if (layer := self.layers.pop(role, None)) in layers:
                    layers.remove(layer)
                    yield
            if with_image and self.image in layers:
                layers.remove(self.image)

    def forget(self, layer: Layer) -> None:
        self.layers = {role: own for role, own in self.layers.items() if own is not layer}

    def forget_eyes(self) -> None:
        self.eyes, self.drawn, self.signatures, self.missing = {}, {}, {}, set()

    def pixel_size(self) -> tuple[float, str] | None:
        """Return a pixel's side and its unit, if the layer has a physical scale."""
        corners = np.pad([(0, 0), (1, 0), (0, 1)], ((0, 0), (self.image.ndim - 2, 0)))
        origin, below, beside = (np.array(self.image.data_to_world(at)[-2:]) for at in corners)
        down, across = below - origin, beside - origin
        height, width = np.hypot(*down), np.hypot(*across)
        is_sheared = abs(down @ across) >= 0.01 * height * width
        units = self.image.units[-2:]
        if is_sheared or not np.isclose(height, width, rtol=0.01) or units[0] != units[1]:
            raise InputError("The layer's pixels are not square. Resample it to measure it.")
        return None if str(units[0]) in ("pixel", "dimensionless") else (width, f"{units[0]:~}")

    def _positions(self) -> list[int]:
        return [position for position, layer in enumerate(self.viewer.layers) if self.has(layer)]

    def _release_if_edited(self, role: str) -> None:
        """Leave a layer to the user if they have painted on it, and it holds no finding."""
        layer, written = self.layers.get(role), self._checksums.pop(role, None)
        if layer is not None and written is not None and checksum(layer.data) != written:
            del self.layers[role], layer.metadata[KEY]
            layer.name = f"{layer.name} (edited)"

    def _add(self, role: str, data: Any, options: dict[str, Any]) -> Layer:
        layers = self.viewer.layers
        layer = Layer.create(*layer_data(data, role, self.image.name, **options))
        above = [
            layers.index(own) for name, own in self.layers.items() if _RANKS[name] > _RANKS[role]
        ]
        self.layers[role], place = layer, min(above, default=len(layers))
        if layer.ndim == 2:
            private.insert_unselected(layers, place, layer)
        else:  # a new slider redraws the layers above, before napari's list knows their new rows
            private.insert_unselected(layers, len(layers), layer)
            layers.move(len(layers) - 1, place)
        return layer

    def _placement(self, ndim: int) -> dict[str, Any]:
        source = self.image
        place = {name: list(getattr(source, name)[-ndim:]) for name in _UNPLACED}
        if ndim == source.ndim:
            place |= {"rotate": source.rotate, "shear": source.shear}
            place["affine"] = source.affine.affine_matrix
        return place
