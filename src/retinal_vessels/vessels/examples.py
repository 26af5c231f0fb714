"""Labelled photographs to learn from."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray, Bytes, Mask, bounding_box
from retinal_vessels.errors import InputError, require_size
from retinal_vessels.io.content import require_vessels
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import FILES, Source, source_name
from retinal_vessels.io.labels import BACKGROUND, as_mask, read_labels
from retinal_vessels.photograph.photograph import Photograph, as_photograph
from retinal_vessels.photograph.resample import coverage

T = TypeVar("T")
_CELLS = 8  # along each side of the FOV
_LEAST_SHARE, _LEAST_SPREAD = 0.025, 0.5  # of the FOV's pixels, and of its cells


@dataclass(frozen=True, eq=False)
class Example:
    """A photograph and its labels, each an array or a file.

    Painted labels are 0 (unpainted), 1 (vessel) and 2 (background). A bool array, or an image of
    0 and 255, is a complete labelling.
    """

    image: Photograph | ArrayLike | Source
    labels: ArrayLike | Source
    fov: ArrayLike | Source | None = None

    def read_labels(self) -> tuple[Photograph, Mask | Bytes]:
        """Return the photograph, with its strokes or else the mask of the vessels in its FOV."""
        photograph = as_photograph(self.image, self.fov)
        if isinstance(self.labels, FILES):
            name, given = source_name(self.labels), read_labels(self.labels)
        else:
            name, given = "the labels", np.asarray(self.labels)
        labels, fov, is_file = _as_labels(given), photograph.fov, isinstance(self.labels, FILES)
        require_size(name, labels, fov.shape)
        if labels.dtype != bool:
            return photograph, labels
        vessels = np.logical_and(labels, fov)
        if is_file:
            require_vessels(vessels, name)
        if (is_file or given.dtype != bool) and not is_complete(vessels, fov):
            raise InputError(
                f"Only one class is marked in {name}, and too little of it for a complete mask. "
                "Paint some vessels with label 1, and some background with label 2."
            )
        return photograph, vessels

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Return what `compute` derives from the labels, which may have been painted on since."""
        return compute()


@dataclass(frozen=True, eq=False)
class FixedExample(Example):
    """An example whose labels will not change, so that what is learnt from it can be kept."""

    _derived: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._derived:
            self._derived[key] = compute()
        return self._derived[key]


def is_complete(vessels: Mask, fov: Mask) -> bool:
    """Tell a mask of all the vessels, which run everywhere, from strokes on some of them."""
    box = bounding_box(fov)
    inside, marked = (coverage(mask[box], (_CELLS, _CELLS)) / 255 for mask in (fov, vessels))
    share = np.count_nonzero(vessels) / np.count_nonzero(fov)
    spread = (marked[inside > 0.5] > _LEAST_SHARE / 2).mean() if inside.max() > 0.5 else 1
    return bool(share > _LEAST_SHARE and spread > _LEAST_SPREAD)


def _as_labels(labels: AnyArray) -> Mask | Bytes:
    """Return a complete mask as bool (H, W), or strokes as uint8 (H, W)."""
    if labels.dtype == bool:
        return labels
    highest = labels.max(initial=0)
    if highest >= 128:
        return as_mask(labels, "The label image")
    if highest > BACKGROUND or (labels.dtype.kind != "u" and not _is_counting(labels)):
        raise InputError(
            "Painted labels must be 0 (unpainted), 1 (vessel) or 2 (background). "
            "Erase or repaint the other values."
        )
    return labels.astype(np.uint8, copy=False)


def _is_counting(labels: Bytes) -> bool:
    return bool(labels.min(initial=0) >= 0 and (labels == labels.astype(np.uint8)).all())


def as_examples(items: Iterable[Example | Case]) -> list[Example]:
    """Return the examples, and one for each case that has labels."""
    examples = [
        item if isinstance(item, Example) else Example(item.image_file, labels, item.fov_file)
        for item in items
        if (labels := item.labels if isinstance(item, Example) else item.labels_file) is not None
    ]
    if not examples:
        raise InputError("There is nothing to train on. Give at least one photograph with labels.")
    return examples


def require_both_classes(vessel: int, background: int) -> None:
    """Refuse labels that lack a class, saying what to paint."""
    if not vessel and not background:
        raise InputError(
            "Nothing is painted inside the field of view. Paint some vessels (label 1) and some "
            "background (label 2)."
        )
    if not vessel:
        raise InputError("Only background is painted. Paint some vessels too, with label 1.")
    if not background:
        raise InputError(
            "Only vessels are painted. Paint some background too, with label 2. "
            "If these labels are a complete mask, pass them as a bool array."
        )
