"""The optic disc, at which the trees are rooted."""

from typing import NamedTuple


class Disc(NamedTuple):
    """The optic disc's centre and radius, in pixels."""

    y: float
    x: float
    radius: float
