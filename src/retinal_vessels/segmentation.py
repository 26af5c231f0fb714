"""What every method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.errors import InputError

THRESHOLD = 0.5  # every model is calibrated so that this is its operating point


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A vessel map at the photograph's own size, (H, W), and zero outside the FOV.

    `problem` is empty for a normal result. Otherwise it says why the photograph cannot be read for
    vessels, and the map must not be trusted. `doubt` says why a result that may be right should
    be looked at. `provenance` holds the model and the settings.
    """

    probability: Floats
    mask: Mask
    fov: Mask
    problem: str = ""
    doubt: str = ""
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def at_threshold(self, threshold: float) -> Self:
        """Return this result cut at another probability. A higher one gives thinner vessels."""
        if not 0 < threshold <= 1:
            raise InputError(f"The threshold must be above 0 and at most 1, not {threshold}.")
        provenance = {**self.provenance, "threshold": threshold}
        return replace(self, mask=self.probability >= threshold, provenance=provenance)
