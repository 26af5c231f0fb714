"""What follows from the table of columns: their order, their scaling and the data dictionary."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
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
_TREES = {"artery": "Arteries only.", "vein": "Veins only."}
_ZONES = {"zone_b": "In zone B.", "zone_c": "In zone C."}
_IN_FOV = "In the whole field of view."
_SIDE = "(?:superior|inferior|nasal|temporal)"
_ON_REQUEST = re.compile(rf"(region_\d+|{_SIDE}|etdrs_centre|etdrs_(?:inner|outer)_{_SIDE})_(.+)")
_OF_A_REGION = {column.name: column for column in (*table.OF_REGIONS, *table.OF_VESSELS)}
_OF_VISITS = {column.name: column for column in table.OF_VISITS}
_POWERS = {1: "{}", 2: "{}²", -1: "1/{}", -2: "1/{}²"}


def describe(name: str) -> Column | None:
    """Return what a column of a study's table means. None for a column of the user's own."""
    if name in _standard():
        return _standard()[name]
    if name in _OF_VISITS:
        return _OF_VISITS[name]
    found = _ON_REQUEST.fullmatch(name)
    if not found or found[2] not in _OF_A_REGION:
        return None
    return _variant(_OF_A_REGION[found[2]], f"{found[1]}_", f"In the region {found[1]}.")


@cache
def power_of(name: str) -> int:
    """Return the power of length in a column's unit."""
    column = describe(name)
    return column.unit if column and isinstance(column.unit, int) else 0


def in_order(row: Mapping[str, Any]) -> dict[str, Any]:
    """Put the main columns first, then the user's own, and regions on request last."""
    known = {name: row[name] for name in _standard() if name in row}
    first = {c.name: row[c.name] for c in (*table.LEADING, *table.MAIN) if c.name in row}
    own = {name: value for name, value in row.items() if name not in known and not describe(name)}
    return first | own | known | dict(row)


def columns(names: Iterable[str] | None = None, unit: str = "length") -> "DataFrame":
    """Return the data dictionary: each column's `name`, `unit`, `definition` and `source`.

    By default it lists the standard columns. `unit` is what to call the unit of length.
    """
    import pandas as pd

    return pd.DataFrame(dictionary(names, unit), columns=list(Column._fields))


def dictionary(names: Iterable[str] | None = None, unit: str = "length") -> list[Column]:
    """Return the rows of `columns`, which need no pandas."""
    described = (
        describe(name) or Column(name, "", "A column of your own, passed through.")
        for name in (_standard() if names is None else names)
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
def _standard() -> dict[str, Column]:
    standard = {column.name: column for column in _measures()}
    for name in IN_DISC_DIAMETERS:
        standard[f"{name}_dd"] = Column(
            f"{name}_dd", "disc diameters", f"{name} over disc_diameter."
        )
    for zone, where in _ZONES.items():
        variants = (_variant(column, f"{zone}_", where) for column in _OF_A_REGION.values())
        standard |= {column.name: column for column in variants}
    return standard | {c.name: c for c in (table.SKELETON_DIMENSION, *table.BOOKKEEPING)}


def _measures() -> Iterator[Column]:
    of_field = [column for column in table.MAIN if column.name in FIELD_COLUMNS]
    of_fov = [_variant(c, "", _IN_FOV) for c in table.OF_VESSELS if c.name not in FIELD_COLUMNS]
    yield from (*table.LEADING, *table.MAIN)
    for tree, which in _TREES.items():
        yield from (_variant(column, f"{tree}_", which) for column in of_field)
    yield from (*table.DETAILS, table.ARCADE_ANGLE, *of_fov)
    yield from (_variant(_OF_A_REGION[name], "fov_", _IN_FOV) for name in FIELD_COLUMNS)
    yield from table.OF_REGIONS
    for tree, which in _TREES.items():
        yield from (_variant(column, f"{tree}_", which) for column in (table.ARCADE_ANGLE, *of_fov))


def _variant(column: Column, prefix: str, remark: str) -> Column:
    return column._replace(name=prefix + column.name, definition=f"{column.definition} {remark}")
