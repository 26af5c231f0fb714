"""Saying when a vessel map must not be trusted.

Every method finds something in any picture. A retina differs from other pictures in that lines of
one polarity stand out from an otherwise smooth ground. In the public data sets, vessels are 1.2 to
1.9 times as strong as the opposite lines, and edges stay under 10% of the brightness.
"""

import numpy as np

from retinal_vessels.arrays import Mask
from retinal_vessels.preprocess.photograph import Photograph

_NOT_A_RETINA = "This does not look like a retina, so the result means nothing. Check the file."
_NO_VESSELS = (
    "Hardly any vessels can be seen: the photograph is too dark or blurred, or shows no retina. "
    "Use another."
)
_NOTHING_FOUND = "The model finds hardly any vessels. Paint more of them, or use another model."
_UNUSUAL = (
    "The photograph looks unusual, so check the result. For a close-up or a wide field, set the "
    "diameter."
)


def judge(photograph: Photograph, mask: Mask) -> tuple[str, str]:
    """Return why the photograph cannot be read, and why it is doubtful. Each is empty if not."""
    look = photograph.appearance.inverted() if photograph.bright_vessels else photograph.appearance
    dominance = look.dark_lines / max(look.bright_lines, 1e-6)
    texture = look.edges / (look.brightness + 1)
    density = np.count_nonzero(mask) / np.count_nonzero(photograph.fov)
    if (dominance < 1.15 and texture > 0.08) or (dominance < 1.3 and texture > 0.13):
        return _NOT_A_RETINA, ""
    if dominance < 1.25 and (density < 0.025 or look.dark_lines < 0.3):
        return _NO_VESSELS, ""
    if density < 0.002:
        return _NOTHING_FOUND, ""
    usual = dominance > 1.12 and texture < 0.12 and 0.03 < density < 0.25
    return "", "" if usual else _UNUSUAL
