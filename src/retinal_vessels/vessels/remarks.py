"""Saying when a vessel map means nothing, and what to bear in mind about one that does."""

import numpy as np

from retinal_vessels.arrays import Mask
from retinal_vessels.photograph.photograph import Photograph

_TOO_FAINT = "Hardly any vessels can be seen: the photograph is too dark or blurred. Use another."
_NOT_A_RETINA = (
    "This does not look like a retina as a fundus camera shows it. OCT angiograms, OCT scans and "
    "outer eyes are kinds of picture that are not measured."
)
_NOTHING_FOUND = (
    "The model finds hardly any vessels. If the photograph shows some, paint more of them or use "
    "another model."
)
_UNUSUAL = "The photograph looks unusual, so check the result."
WIDE = "This is a wide field, so lengths and areas away from its middle are distorted."
_CLOSE = "This is a close-up, so the summaries cover only a small part of the retina."
_SEVERAL = "The file shows {} retinas, and only one is measured. Save each as a file of its own."

# Below these likenesses a picture must bear itself out: by vessels, and by any lines at all.
_LIKE_A_RETINA, _PLAINLY_A_RETINA = 4, 10
_NONE, _SOME, _FEW, _MANY = 0.002, 0.015, 0.025, 0.25  # shares of the FOV that are vessel
_FAINTEST_LINES = 0.3


def find_remarks(photograph: Photograph, mask: Mask) -> tuple[str, str]:
    """Return a `Segmentation`'s problem and its doubt. Each is empty if there is none."""
    scene = photograph.scene
    density = np.count_nonzero(mask) / np.count_nonzero(photograph.fov)
    if not scene.is_retina or (scene.likeness < _LIKE_A_RETINA and density < _SOME):
        return _NOT_A_RETINA, ""
    if scene.likeness < _PLAINLY_A_RETINA:
        lines = photograph.lines
        if (lines.bright if photograph.bright_vessels else lines.dark) < _FAINTEST_LINES:
            return _TOO_FAINT, ""
    if density < _NONE:
        return _NOTHING_FOUND, ""
    doubts = {
        _SEVERAL.format(len(scene.eyes)): len(scene.eyes) > 1,
        WIDE: photograph.is_wide_field,
        _CLOSE: photograph.is_close_up,
        _UNUSUAL: not _FEW < density < _MANY,
    }
    return "", " ".join(doubt for doubt, holds in doubts.items() if holds)
