"""What is taken for a flaw of the mask, and not for a vessel."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cleaning:
    """`MeasureSettings` describes the three."""

    spur_length: float = 0.5
    hole_width: float = 0.35
    gap: int = 3
