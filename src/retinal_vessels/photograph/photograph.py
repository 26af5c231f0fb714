"""A photograph, and everything that the engine has derived from it."""

import copy
import hashlib
from collections.abc import Callable, Hashable
from pkgutil import resolve_name
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.files import FILES, Source
from retinal_vessels.io.labels import load_mask
from retinal_vessels.io.photographs import read_image
from retinal_vessels.photograph.fov import fov_diameter
from retinal_vessels.photograph.pixels import as_pixels
from retinal_vessels.photograph.polarity import LineStrengths, has_one_hue, is_grey, line_strengths
from retinal_vessels.photograph.retina import find_retina
from retinal_vessels.photograph.scale import WIDE, WIDEST_WORKING, field_diameter
from retinal_vessels.photograph.scene import Scene, find_scene
from retinal_vessels.photograph.settings import PhotographSettings
from retinal_vessels.photograph.working import WorkingImage, to_working

T = TypeVar("T")

# Bright lines over dark ones. A choroid can be as strong as the vessels in a colour photograph.
_GREY_ANGIOGRAM, _TINTED_ANGIOGRAM = 1.1, 1.3
# The search for the disc needs no scale and gives one. It takes a `Photograph`, so it goes by name.
_DISC_SIZE = "retinal_vessels.anatomy.landmarks.api:find_disc_size"


class Photograph:
    """A photograph that remembers its FOV, working images and features.

    Pass one in place of an array to train and segment repeatedly without computing those again.
    Nothing is read or computed until it is needed. Photographs may share one `cache`.
    """

    def __init__(
        self,
        image: ArrayLike | Source,
        *,
        fov: ArrayLike | Source | None = None,
        settings: PhotographSettings | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.settings = settings or PhotographSettings()
        self._image, self._fov = image, fov
        self._fov_key: Hashable = None
        self._cache = cache or Cache()
        self._identity = object()

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gives for this photograph, from the cache if it is still there."""
        return self._cache.get((self._identity, self._fov_key, self.settings, key), compute)

    def varied(
        self, settings: PhotographSettings, fov: ArrayLike | None = None, fov_key: Hashable = None
    ) -> Self:
        """Return this photograph with other settings, and perhaps another FOV.

        Variants with equal settings and an equal `fov_key` share all that they remember. Without a
        key, `fov` must be the photograph's own, which then need not be found again.
        """
        variant = copy.copy(self)
        variant.settings = settings
        if fov is not None:
            variant._fov, variant._fov_key = fov, fov_key
        return variant

    def bare(self) -> "Photograph":
        """Return a copy of the pixels, FOV and settings, without the features that take memory."""
        given = not isinstance(self.image, FILES)  # the caller may reuse that array
        pixels = self.pixels.copy() if given else self.pixels
        vessels: Any = "bright" if self.bright_vessels else "dark"
        settings = PhotographSettings(diameter=self.settings.diameter, vessels=vessels)
        bare = Photograph(pixels, fov=self.fov, settings=settings)
        bare._cache.get((bare._identity, "scene"), lambda: self.scene)
        return bare

    @property
    def image(self) -> ArrayLike | Source:
        """The array or file that was given."""
        return self._image

    @property
    def pixels(self) -> Bytes:
        """uint8 (H, W, 3) or (H, W)."""
        return self._cache.get((self._identity, "pixels"), self._read_pixels)

    @property
    def fov(self) -> Mask:
        """The mask that was given, or else the one that is found."""
        return self._cache.get((self._identity, self._fov_key, "fov"), self._read_or_find_fov)

    @property
    def diameter(self) -> float:
        """The photograph's scale: the width in pixels of a 45° field, unless the settings give it.

        This is the FOV's width, except in a close-up or a wide field, where the eye gives it.
        """
        return self.settings.diameter or self.remember("diameter", self._find_diameter)

    def recall_diameter(self, diameter: float) -> None:
        """Take the `diameter` that was found earlier, so that no network has to run for it."""
        self.remember("diameter", lambda: diameter)

    @property
    def fov_width(self) -> float:
        """The FOV's longest extent in pixels."""
        return self.remember("fov width", lambda: fov_diameter(self.fov))

    @property
    def is_wide_field(self) -> bool:
        """Whether so much of the curved retina is shown that its lengths are distorted."""
        return self.fov_width > WIDE * self.diameter

    @property
    def is_close_up(self) -> bool:
        return self.diameter > WIDE * self.fov_width

    @property
    def scene(self) -> Scene:
        """What the picture shows, whatever FOV was given."""
        return self._cache.get((self._identity, "scene"), lambda: find_scene(self.pixels))

    @property
    def is_grey(self) -> bool:
        return self.remember("grey", lambda: is_grey(self.pixels, self.fov))

    @property
    def lines(self) -> LineStrengths:
        return self.remember("lines", self._measure_lines)

    @property
    def digest(self) -> str:
        """Tells this photograph's pixels from any other's."""
        return self._cache.get((self._identity, "digest"), lambda: pixel_digest(self.pixels))

    @property
    def bright_vessels(self) -> bool:
        if self.settings.vessels != "auto":
            return self.settings.vessels == "bright"
        if self.is_grey:
            return self.lines.bright > _GREY_ANGIOGRAM * self.lines.dark
        tinted = self.remember("one hue", lambda: has_one_hue(self.pixels, self.fov))
        return tinted and self.lines.bright > _TINTED_ANGIOGRAM * self.lines.dark

    def working(self, diameter: float) -> WorkingImage:
        """Return the working image in which a 45° field is `diameter` pixels wide."""
        scale = diameter / self.diameter
        if not self.settings.diameter:
            scale = min(scale, max(diameter, WIDEST_WORKING) / self.fov_width)
        return self.remember(
            ("working", diameter),
            lambda: to_working(self.pixels, self.fov, scale, invert=self.bright_vessels),
        )

    def _find_diameter(self) -> float:
        disc_size = resolve_name(_DISC_SIZE)(self) if self.scene.is_retina else None
        return field_diameter(self.fov, self.fov_width, self.scene, disc_size)

    def _measure_lines(self) -> LineStrengths:
        """The disc cannot be sought before these tell the polarity, so their scale goes without."""
        rough = self.settings.diameter or field_diameter(self.fov, self.fov_width, self.scene)
        return line_strengths(self.pixels, self.fov, rough)

    def _read_pixels(self) -> Bytes:
        return as_pixels(read_image(self.image) if isinstance(self.image, FILES) else self.image)

    def _read_or_find_fov(self) -> Mask:
        pixels = self.pixels
        if self._fov is None:
            fov = find_retina(pixels, self.scene)
        else:
            fov = load_mask(self._fov, "The FOV").copy()
            require_size("the FOV mask", fov, pixels.shape)
            if not fov.any():
                raise InputError("The FOV mask is empty. Leave it out to have the FOV found.")
        if not fov.any() or not (np.ptp(pixels[len(pixels) // 2]) or np.ptp(pixels)):
            raise InputError("The image is blank: it shows no retina. Open another photograph.")
        return fov


def pixel_digest(pixels: Bytes) -> str:
    return hashlib.sha256(pixels.data).hexdigest()[:32]


def as_photograph(
    image: Photograph | ArrayLike | Source,
    fov: ArrayLike | Source | None = None,
    settings: PhotographSettings | None = None,
) -> Photograph:
    """Wrap an array or a file. A `Photograph` is kept as it is, unless told something new."""
    if not isinstance(image, Photograph):
        return Photograph(image, fov=fov, settings=settings)
    if fov is None and settings is None:
        return image
    fov = image.fov if fov is None else fov
    return Photograph(image.pixels, fov=fov, settings=settings or image.settings)
