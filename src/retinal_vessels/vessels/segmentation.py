"""What every method returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from retinal_vessels.arrays import Floats, Mask
from retinal_vessels.errors import InputError

if TYPE_CHECKING:
    from retinal_vessels.photograph.photograph import Photograph

THRESHOLD = 0.5  # every model is calibrated so that this is its operating point


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A vessel map at the photograph's own size, (H, W), and zero outside the FOV.

    `problem` is empty for a normal result. Otherwise it says why the photograph cannot be read for
    vessels, and the map must not be trusted. `doubt` says why a result that may be right should
    be looked at. `provenance` holds the model and the settings. `photograph` is what was
    segmented, from which `measure` takes the calibres.
    """

    probability: Floats
    mask: Mask
    fov: Mask
    problem: str = ""
    doubt: str = ""
    provenance: Mapping[str, Any] = field(default_factory=dict)
    photograph: "Photograph | None" = field(default=None, repr=False)

    def at_threshold(self, threshold: float) -> Self:
        """Return this result cut at another probability. A higher one gives thinner vessels."""
        require_threshold(threshold)
        provenance = {**self.provenance, "threshold": threshold}
        return replace(self, mask=self.probability >= threshold, provenance=provenance)


def require_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold}.")


def stacked(results: Sequence[Segmentation]) -> Segmentation:
    """Join the results for a stack of photographs into one of shape (N, H, W)."""

    def remarks(texts: list[str]) -> str:
        return " ".join(f"Image {index}: {text}" for index, text in enumerate(texts) if text)

    return Segmentation(
        np.stack([result.probability for result in results]),
        np.stack([result.mask for result in results]),
        np.stack([result.fov for result in results]),
        remarks([result.problem for result in results]),
        remarks([result.doubt for result in results]),
        results[0].provenance,
    )
