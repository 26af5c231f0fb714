"""A photograph, and everything that the engine has derived from it."""

import hashlib
from collections.abc import Callable, Hashable
from typing import TypeVar

from numpy.typing import ArrayLike

from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.cache import Cache
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.files import FILES, Source
from retinal_vessels.io.labels import load_mask
from retinal_vessels.io.photographs import read_image
from retinal_vessels.preprocess.appearance import Appearance, look_at
from retinal_vessels.preprocess.fov import find_fov, fov_diameter
from retinal_vessels.preprocess.pixels import as_pixels
from retinal_vessels.preprocess.settings import PhotographSettings
from retinal_vessels.preprocess.working import WorkingImage, to_working

T = TypeVar("T")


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
        self.image, self._fov = image, fov
        self._cache = cache or Cache()
        self._identity = object()

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` gives for this photograph, from the cache if it is still there."""
        return self._cache.get((self._identity, key), compute)

    @property
    def pixels(self) -> Bytes:
        """uint8 (H, W, 3) or (H, W)."""
        image = self.image
        return self.remember(
            "pixels", lambda: as_pixels(read_image(image) if isinstance(image, FILES) else image)
        )

    @property
    def fov(self) -> Mask:
        """The mask that was given, or else the one that is found."""
        return self.remember("fov", self._read_or_find_fov)

    @property
    def diameter(self) -> float:
        """The width of the FOV in the photograph's pixels, unless the settings override it."""
        return self.settings.diameter or self.remember("diameter", lambda: fov_diameter(self.fov))

    @property
    def appearance(self) -> Appearance:
        return self.remember("appearance", lambda: look_at(self.pixels, self.fov, self.diameter))

    @property
    def digest(self) -> str:
        """Tells this photograph's pixels from any other's."""
        return self.remember("digest", lambda: hashlib.sha256(self.pixels.data).hexdigest()[:32])

    @property
    def bright_vessels(self) -> bool:
        if self.settings.vessels != "auto":
            return self.settings.vessels == "bright"
        return self.appearance.is_angiogram

    def working(self, diameter: float) -> WorkingImage:
        """Return the working image whose FOV is `diameter` pixels wide."""
        return self.remember(
            ("working", diameter),
            lambda: to_working(
                self.pixels, self.fov, diameter / self.diameter, invert=self.bright_vessels
            ),
        )

    def _read_or_find_fov(self) -> Mask:
        pixels = self.pixels
        if self._fov is None:
            fov = find_fov(pixels)
        else:
            fov = load_mask(self._fov, "The FOV").copy()
            require_size("the FOV mask", fov, pixels.shape)
            if not fov.any():
                raise InputError("The FOV mask is empty. Leave it out to have the FOV found.")
        if not fov.any() or pixels.min() == pixels.max():
            raise InputError("The image is blank: it shows no retina. Open another photograph.")
        return fov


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
