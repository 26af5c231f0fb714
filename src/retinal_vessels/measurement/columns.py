"""What follows from the table of columns: their order, their scaling and the data dictionary."""

import math
import re
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from retinal_vessels.measurement import column_table as table
from retinal_vessels.measurement.column_table import Column

if TYPE_CHECKING:
    from pandas import DataFrame

MAIN_COLUMNS = tuple(column.name for column in table.MAIN)
FIELD_COLUMNS = ("density", "fractal_dimension", "median_calibre", "median_tortuosity")
TRUNK_COLUMNS = tuple(column.name for column in table.OF_TRUNKS)
SCALE_COLUMNS = ("unit", "pixel_size", "scale_source")
IN_DISC_DIAMETERS = (
    *("crae", "crve", "disc_fovea_distance"),
    *(tree + name for tree in ("", "artery_", "vein_") for name in ("median_calibre", "length")),
)
_IN_FOV = "In the whole field of view."
_SIDE = "(?:superior|inferior|nasal|temporal)"
_ON_REQUEST = re.compile(rf"(region_\d+|{_SIDE}|etdrs_centre|etdrs_(?:inner|outer)_{_SIDE})_(.+)")
_OF_A_REGION = {column.name: column for column in (*table.OF_REGIONS, *table.OF_VESSELS)}
_OF_VISITS = {column.name: column for column in table.OF_VISITS}
_POWERS = {1: "{}", 2: "{}²", -1: "1/{}", -2: "1/{}²"}

More = tuple[Column, ...]  # columns that are declared elsewhere, which follow the table's `DETAILS`


def describe(name: str, more: More = ()) -> Column | None:
    """Return what a column of a study's table means. None for a column of the user's own."""
    found = _ON_REQUEST.fullmatch(name)
    if found and found[2] in _OF_A_REGION:
        return _variants([_OF_A_REGION[found[2]]], f"{found[1]}_", f"In the region {found[1]}.")[0]
    return _standard(more).get(name) or _OF_VISITS.get(name)


@cache
def power_of(name: str, more: More = ()) -> int:
    """Return the power of length in a column's unit."""
    column = describe(name, more)
    return column.unit if column and isinstance(column.unit, int) else 0


def in_order(row: Mapping[str, Any], more: More = ()) -> dict[str, Any]:
    """Put the main columns first, then the user's own, and regions on request last."""
    known = {name: row[name] for name in _standard(more) if name in row}
    first = {c.name: row[c.name] for c in (*table.LEADING, *table.MAIN) if c.name in row}
    own = {
        name: value for name, value in row.items() if name not in known and not describe(name, more)
    }
    return first | own | known | dict(row)


def columns(
    names: Iterable[str] | None = None, unit: str = "length", more: More = ()
) -> "DataFrame":
    """Return the data dictionary: each column's `name`, `unit`, `definition` and `source`.

    By default it lists the standard columns. `unit` is what to call the unit of length.
    """
    import pandas as pd

    return pd.DataFrame(dictionary(names, unit, more), columns=list(Column._fields))


def dictionary(
    names: Iterable[str] | None = None, unit: str = "length", more: More = ()
) -> list[Column]:
    """Return the rows of `columns`, which need no pandas."""
    described = (
        describe(name, more) or Column(name, "", "A column of your own, passed through.")
        for name in (_standard(more) if names is None else names)
    )
    return [_with_unit(column, unit) for column in described]


def trunk_dictionary(unit: str = "length") -> list[Column]:
    """Return the rows that define the columns of a study's ``trunks.csv``."""
    return [
        _with_unit(column, unit)._replace(definition=f"In trunks.csv: {column.definition}")
        for column in table.OF_TRUNKS
    ]


def _with_unit(column: Column, length: str) -> Column:
    if isinstance(column.unit, str):
        return column
    return column._replace(unit=_POWERS[column.unit].format(length))


def without_numbers(row: Mapping[str, Any], reason: str) -> dict[str, Any]:
    """Return the same columns, empty but for the scale and the `reason`."""
    empty = {name: "" if isinstance(value, str) else math.nan for name, value in row.items()}
    return empty | {name: row[name] for name in SCALE_COLUMNS if name in row} | {"reason": reason}


@cache
def _standard(more: More) -> dict[str, Column]:
    """Return the standard columns by name, in their order."""
    of_field = [column for column in table.MAIN if column.name in FIELD_COLUMNS]
    beyond_field = [column for column in table.OF_VESSELS if column.name not in FIELD_COLUMNS]
    of_fov = [table.ARCADE_ANGLE, *_variants(beyond_field, "", _IN_FOV)]
    ordered = [
        *table.LEADING,
        *table.MAIN,
        *_variants(of_field, "artery_", "Arteries only."),
        *_variants(of_field, "vein_", "Veins only."),
        *table.DETAILS,
        *more,
        *of_fov,
        *_variants([_OF_A_REGION[name] for name in FIELD_COLUMNS], "fov_", _IN_FOV),
        *table.OF_REGIONS,
        *_variants(of_fov, "artery_", "Arteries only."),
        *_variants(of_fov, "vein_", "Veins only."),
        *map(_in_disc_diameters, IN_DISC_DIAMETERS),
        *_variants(_OF_A_REGION.values(), "zone_b_", "In zone B."),
        *_variants(_OF_A_REGION.values(), "zone_c_", "In zone C."),
        table.SKELETON_DIMENSION,
        *table.BOOKKEEPING,
    ]
    return {column.name: column for column in ordered}


def _variants(plain: Iterable[Column], prefix: str, remark: str) -> list[Column]:
    return [Column(prefix + c.name, c.unit, f"{c.definition} {remark}", c.source) for c in plain]


def _in_disc_diameters(name: str) -> Column:
    return Column(f"{name}_dd", "disc diameters", f"{name} over disc_diameter.")
