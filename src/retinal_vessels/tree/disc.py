"""The optic disc, at which the trees are rooted."""

from typing import NamedTuple

from retinal_vessels.arrays import AnyArray
from retinal_vessels.tree.geometry import norm


class Disc(NamedTuple):
    """The optic disc's centre and radius, in pixels."""

    y: float
    x: float
    radius: float

    def radii_to(self, points: AnyArray) -> AnyArray:
        """Return how many radii each y, x point lies from the centre."""
        return norm(points - (self.y, self.x)) / self.radius
