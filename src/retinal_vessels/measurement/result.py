"""What `measure` returns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from retinal_vessels.arrays import AnyArray
from retinal_vessels.measurement import tables
from retinal_vessels.measurement.calibre.widths import Calibres
from retinal_vessels.measurement.columns import in_order, without_numbers
from retinal_vessels.measurement.regions import FOV
from retinal_vessels.measurement.scale import PIXELS, Scale
from retinal_vessels.measurement.settings import MeasureSettings
from retinal_vessels.measurement.trunks import Trunk
from retinal_vessels.tree.disc import Disc
from retinal_vessels.tree.segments import no_segments
from retinal_vessels.tree.tree import Tree, grow_tree

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Measurements:
    """The measurements of one mask. Lengths are in `unit`, and y and x always in pixels.

    What cannot be measured is NaN, and the `reason` beside it says why. The fields hold pixels,
    and the `scale` is applied when a table is first asked for.
    """

    tree: Tree
    confidence: AnyArray
    calibres: Calibres | None  # the fits to the photograph, if there was one
    candidates: list[Trunk]
    disc: Disc | None
    pixel_summary: dict[str, Any]
    pixel_regions: dict[str, dict[str, Any]]
    settings: MeasureSettings
    scale: Scale = PIXELS

    @property
    def unit(self) -> str:
        return self.scale.unit

    @cached_property
    def summary(self) -> dict[str, Any]:
        return in_order(self.scale.applied(self.pixel_summary) | self.scale.columns())

    @cached_property
    def regions(self) -> "DataFrame":
        table = tables.frame(
            {"region": name, **self.scale.applied(row)} for name, row in self.pixel_regions.items()
        )
        # Only zone C has a skeleton's dimension.
        return table.drop(columns="skeleton_dimension", errors="ignore").assign(unit=self.unit)

    @cached_property
    def segments(self) -> "DataFrame":
        return tables.segment_table(
            self.tree, self.confidence, self.unresolved, self.candidates, self.disc, self.scale
        )

    @cached_property
    def trunks(self) -> "DataFrame":
        """A row for each vessel through zone B. The `used` ones give CRAE and CRVE."""
        return tables.trunk_table(self.candidates, self.scale)

    @cached_property
    def junctions(self) -> "DataFrame":
        return tables.junction_table(self.tree.junctions)

    @cached_property
    def end_points(self) -> "DataFrame":
        return tables.frame(self.tree.segments.end_points, ["y", "x"])

    @cached_property
    def points(self) -> "DataFrame":
        """`centrelines` and `profiles` as one table."""
        return tables.profile_table(self.tree, self.unresolved, self.scale)

    @cached_property
    def centrelines(self) -> list[AnyArray]:
        """An (n, 2) y, x array for each row of `segments`, running away from the disc."""
        return self.tree.lines.split(self.tree.lines.points)

    @cached_property
    def profiles(self) -> list[AnyArray]:
        """The calibre at each point of `centrelines`."""
        return self.tree.lines.split(self.tree.profile * self.scale.size)

    @property
    def unresolved(self) -> AnyArray:
        """The points that were looked at in the photograph, and have no calibre."""
        return self.calibres.unresolved if self.calibres else np.zeros_like(self.tree.profile, bool)

    def row(self) -> dict[str, Any]:
        """Return one row of a study table: the summary, then values like ``zone_b_density``."""
        return self.summary | {
            f"{region}_{name}": value
            for region, values in self.pixel_regions.items()
            if region != FOV
            for name, value in self.scale.applied(values).items()
        }

    def tables(self) -> dict[str, "DataFrame"]:
        """Return every table, by name."""
        return {
            "summary": tables.frame([self.summary]),
            "regions": self.regions,
            "segments": self.segments,
            "trunks": self.trunks,
            "junctions": self.junctions,
            "end_points": self.end_points,
            "profiles": self.points,
        }

    def withheld(self, reason: str) -> "Measurements":
        """Return tables with the same columns and no numbers, which give the reason."""
        regions = {name: without_numbers(row, reason) for name, row in self.pixel_regions.items()}
        return replace(
            self,
            tree=grow_tree(no_segments()),
            confidence=np.empty(0),
            calibres=None,
            candidates=[],
            pixel_summary=without_numbers(self.pixel_summary, reason),
            pixel_regions=regions,
        )

    def __repr__(self) -> str:
        counts = f"{len(self.segments)} segments, {len(self.junctions)} junctions"
        return f"Measurements({counts}, unit={self.unit!r})"
