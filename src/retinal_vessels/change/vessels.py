"""What a comparison needs to know of one eye."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import AnyArray, Bytes, Mask
from retinal_vessels.measurement.calibre.widths import luminance
from retinal_vessels.photograph.scale import WIDE
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.lines import Polylines

_RADII_ACROSS = 14  # of the optic disc, in a 45° field


@dataclass(frozen=True, eq=False)
class Vessels:
    """An eye's centrelines and the pixels under them. All lengths are in its own pixels.

    The widths, `kind` and `vessel` have a value for each point of `lines`, `spacing` apart. Widths
    are the mask's: `width` is that of the point's segment, and `local_width` is NaN at junctions.
    `diameter` is the width of a 45° field. An angiogram's vessels are `bright`.
    """

    lines: Polylines
    local_width: AnyArray
    width: AnyArray
    kind: AnyArray
    vessel: AnyArray
    spacing: float
    grey: Bytes
    mask: Mask
    fov: Mask
    disc: Disc | None
    diameter: float
    bright: bool

    @property
    def points(self) -> AnyArray:
        return self.lines.points

    @cached_property
    def search_tree(self) -> KDTree:
        return KDTree(self.points, balanced_tree=False, compact_nodes=False)

    def spaced(self, share: float) -> AnyArray:
        """Return the numbers of points that lie about `share` of the diameter apart."""
        steps = np.floor(self.lines.travelled / (share * self.diameter))
        return np.flatnonzero(np.diff(steps, prepend=-1))

    def widest(self, share: float, count: int) -> AnyArray:
        """Return the `count` widest of the points that `spaced` gives, the widest first."""
        points = self.spaced(share)
        return points[np.argsort(-self.width[points], kind="stable")[:count]]

    def disc_radii(self, places: AnyArray) -> AnyArray:
        """Return how far each y, x lies from the disc's centre. Without a disc, it is far."""
        return self.disc.radii_to(places) if self.disc else np.full(len(places), np.inf)


def vessels_of(eye: Analysis) -> Vessels:
    measured, photograph = eye.measure(), eye.photograph
    tree, lines = measured.tree, measured.tree.lines
    return Vessels(
        lines=lines,
        local_width=tree.segments.point_widths,
        width=tree.segments.widths[lines.owner],
        kind=tree.kind[lines.owner],
        vessel=tree.vessel[lines.owner],
        spacing=tree.segments.spacing,
        grey=luminance(photograph),
        mask=eye.get("vessels"),
        fov=eye.fov,
        disc=eye.disc,
        diameter=_diameter(eye),
        bright=bool(measured.calibres and measured.calibres.profiles.inverted),
    )


def _diameter(eye: Analysis) -> float:
    """Return the width of a 45° field. Where the disc shows an ordinary one, no network runs."""
    width = eye.photograph.fov_width
    fields = width / (_RADII_ACROSS * eye.disc.radius) if eye.disc else np.inf
    return width if 1 / WIDE < fields < WIDE else eye.photograph.diameter
