"""What `compare` returns."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from retinal_vessels.arrays import AnyArray
from retinal_vessels.change.names import MEASURES, NUMBERS
from retinal_vessels.change.registration import Transform
from retinal_vessels.errors import InputError

VESSEL_COLUMNS = (
    *("vessel", "kind", "y", "x", "length", "first_calibre", "second_calibre"),
    *("change", "change_error", "first_tortuosity", "second_tortuosity", "tortuosity_change"),
    "unit",
)


class Piece(NamedTuple):
    """A short piece of a `vessel` along `line`, which is (n, 2) y, x in the first photograph.

    `first` and `second` are the brightness at `offsets` across it, over their mean and at the same
    blur. The offsets are in the unit of `Change.vessels`.
    """

    vessel: int
    line: AnyArray
    offsets: AnyArray
    first: AnyArray
    second: AnyArray


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """How a second photograph differs from a first. Changes and their errors are in per cent.

    `match` is the share of the wider vessels in the common view that lie on each other. `vessels`
    has a row for each matched vessel, numbered and placed as in the first photograph. What cannot
    be measured is NaN, and `reason` says why.
    """

    same_eye: bool
    match: float
    mapping: Transform | None = None
    reason: str = ""
    numbers: dict[str, float] = field(default_factory=dict)
    vessels: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=VESSEL_COLUMNS))
    pieces: list[Piece] = field(default_factory=list)

    def transform(self, points: ArrayLike) -> AnyArray:
        """Return where (n, 2) y, x points of the first photograph lie in the second.

        They are NaN if the two are not of the same eye.
        """
        places = np.asarray(points, float)
        if places.shape[-1:] != (2,):
            raise InputError(f"Points must be (n, 2) of y, x, and these are {places.shape}.")
        return self.mapping(places) if self.mapping else np.full(places.shape, np.nan)

    def row(self) -> dict[str, Any]:
        """Return the change of the whole eye, as one row of a table."""
        kinds = self.vessels["kind"]
        return {
            **dict.fromkeys(NUMBERS, np.nan),
            **self.numbers,
            "arteries": int((kinds == "artery").sum()),
            "veins": int((kinds == "vein").sum()),
            "same_eye": self.same_eye,
            "match": self.match,
            "reason": self.reason,
        }

    def piece_at(self, point: ArrayLike) -> Piece | None:
        """Return the compared piece that is nearest to a y, x point of the first photograph."""
        distances = [np.hypot(*(piece.line - np.asarray(point)).T).min() for piece in self.pieces]
        return self.pieces[np.argmin(distances)] if distances else None

    def __repr__(self) -> str:
        parts = [
            f"{name} {self.numbers[f'{name}_change']:+.1f}%"
            for name in MEASURES
            if f"{name}_change" in self.numbers
        ]
        return f"<change: {', '.join(parts) or self.reason}>"
