"""Arteries and veins in label images: their codes, and the colours that they are published in."""

from typing import NamedTuple

import numpy as np

from retinal_vessels.arrays import AnyArray, Bytes, Mask, bounding_box

ARTERY, VEIN, BOTH = 1, 2, 3
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_PURE = 0.6  # in red or blue, the other channels stay under this share of the strongest
_FAINTEST = 0.2
_FEWEST_VESSELS = 0.025  # of the box around them. Brush strokes cover less
_MOST_TOUCHING = 0.08  # of the vessels' pixels
_COLOURS = dict(enumerate(("red", "green", "yellow", "blue", "magenta", "cyan", "white"), 1))
# Artery and vein, where the field agrees. Magenta and cyan come from a channel for the arteries,
# one for the veins, and one for all vessels.
_CONVENTIONS = (("1", "2"), ("red", "blue"), ("magenta", "cyan"))


class Trees(NamedTuple):
    """`labels` holds 1 and 2 for the two trees, marked as `names` in the image, and 3 for both."""

    labels: Bytes
    names: tuple[str, str]

    @property
    def vessels(self) -> Mask:
        return self.labels > 0

    def kinds(self, artery: str | int | None = None) -> Bytes | None:
        """Return the labels with 1 for the tree named `artery`, or else by convention, or None."""
        if str(artery).lower() == self.names[1]:
            return np.array([0, VEIN, ARTERY, BOTH], np.uint8)[self.labels]
        is_known = str(artery).lower() == self.names[0] or self.names in _CONVENTIONS
        return self.labels if is_known else None

    @property
    def question(self) -> str:
        first, second = self.names
        return (
            f"marks two trees, as {first} and {second}, and does not say which is the arteries. "
            f"Give --artery {first} or --artery {second} (in Python, read_kinds(file, artery=...))."
        )


def kinds_from_colours(image: AnyArray) -> Bytes:
    """Read (H, W, 3 or 4): red is artery, blue vein, and any other colour both or unsure.

    The ground is black, white or clear. JPEG smears colour but keeps brightness, so hue gives the
    kind and brightness the outline.
    """
    strongest = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    if image.shape[2] == 4 and (alpha := image[..., 3]).min() < alpha.max():
        strongest = strongest * (alpha > alpha.max() / 2)
    elif np.median(image[::8, ::8, :3].min(axis=2)) > 0.9 * strongest.max():
        image = _on_black(image[..., :3])
        strongest = image.max(axis=2)
    full = float(strongest.max())
    lit = strongest > _FAINTEST * full
    colours = image[lit][:, :3] / np.float32(full or 1)
    red, green, blue = colours.T
    is_red, is_blue = np.maximum(green, blue) < _PURE * red, np.maximum(red, green) < _PURE * blue
    luma = colours @ _LUMA
    is_other = ~is_red & ~is_blue & (colours.max(axis=1, initial=0) > 0.5)
    kinds = np.zeros(lit.shape, np.uint8)
    kinds[lit] = np.select(
        [is_red & (luma > 0.5 * _LUMA[0]), is_blue & (luma > 0.5 * _LUMA[2]), is_other],
        np.array([[ARTERY], [VEIN], [BOTH]]),
    )
    return kinds


def _on_black(image: AnyArray) -> AnyArray:
    """Swap white and black, and keep each hue."""
    lightest, darkest = image.max(axis=2, keepdims=True), image.min(axis=2, keepdims=True)
    return image - darkest + (image.max() - lightest)


def find_trees(image: AnyArray) -> Trees | None:
    """Return the two trees of a complete labelling, or None for any other image."""
    if image.ndim == 3 and image.shape[2] in (3, 4) and image.size:
        if (image[::3, ::3, :3] != image[::3, ::3, :1]).any():
            return _in_red_and_blue(image) or _in_other_colours(image)
        image = image[..., 0]
    if image.ndim != 2 or image.dtype.kind not in "iuf" or not image.size:
        return None
    sample = image[::3, ::3]
    levels = np.unique(sample[sample != 0])
    if len(levels) not in (2, 3):
        return None
    trees = _by_label(image, {level: f"{level:g}" for level in levels})
    # Painted strokes have such numbers too, but do not fill a frame.
    return trees if trees and trees.vessels.mean() >= _FEWEST_VESSELS else None


def _in_red_and_blue(image: AnyArray) -> Trees | None:
    kinds = kinds_from_colours(image)
    return Trees(kinds, ("red", "blue")) if _are_trees(kinds) else None


def _in_other_colours(image: AnyArray) -> Trees | None:
    """Read each channel as a mask or a probability of its own."""
    lit = image[..., :3] > image[..., :3].max() / 2
    if image.shape[2] == 4:
        lit &= image[..., 3:] >= image[..., 3].max() / 2
    return _by_label(lit @ np.array([1, 2, 4], np.uint8), _COLOURS)


def _by_label(labels: AnyArray, names: dict[int, str]) -> Trees | None:
    """Take the two commonest labels for the trees, and the others for crossings or unsure."""
    marked = labels[labels != 0]
    commonest = sorted(names, key=lambda label: np.count_nonzero(marked == label))[-2:]
    first, second = sorted(commonest)
    kinds = (labels != 0) * np.uint8(BOTH)
    kinds[labels == first], kinds[labels == second] = ARTERY, VEIN
    # A smoothed mask has levels too, but they lie along each other.
    touching = np.count_nonzero((kinds[:, 1:] | kinds[:, :-1] == BOTH) & (kinds[:, 1:] != BOTH))
    if touching > _MOST_TOUCHING * len(marked) or not _are_trees(kinds):
        return None
    return Trees(kinds, (names[first], names[second]))


def _are_trees(kinds: Bytes) -> bool:
    arteries, veins, vessels = kinds == ARTERY, kinds == VEIN, kinds > 0
    total = np.count_nonzero(vessels)
    if min(np.count_nonzero(arteries), np.count_nonzero(veins)) <= total / 5:
        return False
    complete = total >= _FEWEST_VESSELS * vessels[bounding_box(vessels)].size
    return bool(complete) and is_thin(arteries) and is_thin(veins)


def is_thin(mask: Mask) -> bool:
    """Say whether hardly any of a mask is wider than the widest vessel."""
    reach = max(len(mask) // 40, 1)
    wide = mask[reach:, reach:] & mask[:-reach, :-reach]
    wide &= mask[reach:, :-reach] & mask[:-reach, reach:]
    return bool(np.count_nonzero(wide) < np.count_nonzero(mask) / 10)
