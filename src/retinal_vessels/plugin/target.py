"""A photograph in the viewer, and the layers that belong to it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from retinal_vessels.arrays import AnyArray
from retinal_vessels.errors import InputError
from retinal_vessels.plugin import spares
from retinal_vessels.plugin.roles import (
    KEY,
    PHOTOGRAPH,
    SET_ASIDE,
    checksum,
    layer_data,
    new_tag,
    tag_of,
)
from retinal_vessels.preprocess.pixels import stack_depth


def is_photograph(layer: Any) -> bool:
    return isinstance(layer, Image) and tag_of(layer).get("role", PHOTOGRAPH) == PHOTOGRAPH


def full_data(layer: Any) -> Any:
    """Return a layer's finest level, without loading it."""
    return layer.data[0] if layer.multiscale else layer.data


def _token(layer: Any) -> str:
    return tag_of(layer).get("token") or layer.unique_id.hex


@dataclass(frozen=True)
class Target:
    """An image layer, or one `plane` of it if it is a stack.

    It is no longer open once the layer is removed, or shows another photograph.
    """

    viewer: Any
    layer: Any
    plane: int | None = None
    token: str = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "token", _token(self.layer))

    @classmethod
    def shown(cls, viewer: Any, layer: Any) -> "Target":
        """Return the photograph of this layer that the sliders are on."""
        if isinstance(layer, Image):
            layer.metadata.setdefault(KEY, new_tag())
        if not (depth := stack_depth(full_data(layer).shape)):
            return cls(viewer, layer)
        position = layer.world_to_data(viewer.dims.point)[0]
        return cls(viewer, layer, int(np.clip(round(position), 0, depth - 1)))

    @property
    def key(self) -> tuple[str, int | None]:
        return self.token, self.plane

    @property
    def name(self) -> str:
        return self.layer.name if self.plane is None else f"{self.layer.name} [{self.plane}]"

    @property
    def is_open(self) -> bool:
        return self.layer in self.viewer.layers and _token(self.layer) == self.token

    @property
    def shape(self) -> tuple[int, int]:
        return tuple(full_data(self.layer).shape[: self.layer.ndim][-2:])

    @property
    def planes(self) -> list["Target"]:
        depth = stack_depth(full_data(self.layer).shape)
        return [Target(self.viewer, self.layer, plane) for plane in range(depth)] or [self]

    @property
    def accepted(self) -> set[int | None]:
        """The planes whose final mask has had a layer of its own, which may be deleted by now."""
        return tag_of(self.layer).setdefault("accepted", set())

    @property
    def lacks_final(self) -> bool:
        """Whether corrected vessels can become the final mask without replacing one."""
        return self.find("final mask") is None and self.plane not in self.accepted

    def read(self, layer: Any) -> Any:
        """Return this photograph's part of a layer, without copying or loading it."""
        data = full_data(layer)
        return data[self.plane] if self.plane is not None and layer.ndim > 2 else data

    def find(self, role: str) -> Any:
        """Return this photograph's layer with a role, or None."""
        return next((layer for layer in self.children() if tag_of(layer)["role"] == role), None)

    def children(self) -> list[Any]:
        own = (layer for layer in self.viewer.layers if tag_of(layer).get("token") == self.token)
        return [layer for layer in own if tag_of(layer)["role"] != PHOTOGRAPH]

    def is_edited(self, layer: Any) -> bool:
        """Say whether the user has changed a Labels layer since the plugin wrote it."""
        if not isinstance(layer, Labels):
            return False
        data, written = self.read(layer), tag_of(layer)["checksums"].get(self.plane)
        return bool(np.any(data)) if written is None else checksum(data) != written

    def set_aside(self, layer: Any) -> None:
        """Give an edited layer to the user. Corrected vessels become the final mask."""
        if tag_of(layer)["role"] == "vessels" and self.lacks_final:
            tag_of(layer).update(role="final mask", made_as="vessels")
            layer.name = f"{self.layer.name} final mask"
        else:
            layer.metadata[KEY] = new_tag(SET_ASIDE)
            layer.name = f"{layer.name} (edited)"

    def put(self, role: str, data: AnyArray) -> Any:
        """Show an (H, W) result in the role's layer, unless the user has edited that one."""
        layer = self.find(role)
        if layer is not None and (self.is_edited(layer) or self.read(layer).shape != data.shape):
            self.set_aside(layer)
            layer = None
        if layer is None and self.plane is None:
            return self._add(role, data, self._placement(2))
        if layer is None:
            whole = np.zeros(
                (len(self.planes), *data.shape), "u1" if data.dtype == bool else data.dtype
            )
            layer = self._add(role, whole, self._placement(3))
        if isinstance(layer, Labels):
            self.read(layer)[:] = data
            tag_of(layer)["checksums"][self.plane] = checksum(self.read(layer))
            layer.refresh(extent=False)
        elif self.plane is None:
            layer.data = data
        else:
            layer.data[self.plane] = data
            layer.refresh()
        return layer

    def replace(self, role: str, data: Any, **options: Any) -> Any:
        """Show points, vectors or shapes, in place of the role's last ones."""
        if (layer := self.find(role)) is None:
            return self._add(role, data, self._placement(2) | options)
        spares.refill(layer, data, options)
        return layer

    def put_series(self, role: str, images: Any) -> Any:
        """Show (n, H, W) on a slider of its own."""
        place = self._placement(2 if self.plane is None else 3)
        if self.plane is not None:
            place["translate"][0] += self.plane * place["scale"][0]
            images = images[:, None]
        elif (layer := self.find(role)) is not None:
            spares.refill(layer, images, {})
            return layer
        first = {"scale": 1, "translate": 0, "units": "pixel"}
        self.remove(role)
        return self._add(role, images, {n: [v, *place[n]] for n, v in first.items()})

    def remove(self, role: str) -> None:
        if (layer := self.find(role)) is not None and self.plane is None:
            spares.retire(layer, self.layer)
        elif layer is not None:
            self.viewer.layers.remove(layer)

    def pixel_size(self) -> tuple[float, str] | None:
        """Return a pixel's side and its unit, if the layer has a physical scale."""
        (height, width), unit = np.abs(self.layer.scale[-2:]), self.layer.units[-1]
        if str(unit) in ("pixel", "dimensionless"):
            return None
        if not np.isclose(height, width, rtol=0.01) or self.layer.units[-2] != unit:
            raise InputError("The layer's pixels are not square. Resample it to measure it.")
        return float(width), f"{unit:~}"

    def _add(self, role: str, data: Any, options: dict[str, Any]) -> Any:
        data, style, kind = layer_data(data, role, self.layer.name, self.token, **options)
        layers = self.viewer.layers
        empty = spares.spares_of(self.layer, layers)
        spare = next((layer for layer in empty if tag_of(layer)["was"] == role), None)
        if spare is not None and spares.lies_on(spare, self.layer):
            spares.refill(spare, data, options | {n: style[n] for n in ("name", "metadata")})
            return spare
        if spare is not None:
            layers.remove(spare)
        active, strokes = layers.selection.active, self.find("strokes")
        layer = Layer.create(data, style, kind)
        layers.insert(len(layers) if strokes is None else layers.index(strokes), layer)
        if active is not None:  # the user may be in the middle of painting on it
            layers.selection.active = active
        return layer

    def _placement(self, ndim: int) -> dict[str, Any]:
        source = self.layer
        place = {
            name: list(getattr(source, name)[-ndim:]) for name in ("scale", "translate", "units")
        }
        if ndim == source.ndim:
            place |= {
                "rotate": source.rotate,
                "shear": source.shear,
                "affine": source.affine.affine_matrix,
            }
        return place
