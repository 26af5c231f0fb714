"""The tables with a row for each visit, each person and each change."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from retinal_vessels.analysis.row import NOT_MEASURED
from retinal_vessels.change.names import NUMBERS
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import EXCLUDED, MIX_UP, REJECTED
from retinal_vessels.measurement import column_table
from retinal_vessels.measurement.columns import describe, power_of
from retinal_vessels.study.rows import Table
from retinal_vessels.study.visits import changes
from retinal_vessels.study.visits.eyes import natural

_PLACE = ["person", "eye", "visit"]
_OF_THE_SCALE = ("unit", "camera", "axial_length", "pixel_size", "scale_source")
_OF_ONE_PHOTOGRAPH = {column.name for column in column_table.BOOKKEEPING} - {"vessel_share"}
_MIXED_UNITS = "lengths are empty: the photographs' units differ"


def visit_table(table: Table) -> pd.DataFrame:
    """Return a row for each person, eye and visit, with the mean of the photographs that count."""
    rows = _placed(table)
    message = rows["message"]
    unmeasured = message.str.contains(REJECTED) | message.str.contains(NOT_MEASURED, regex=False)
    counted = (rows["status"] == "ok") & (rows["review"] != EXCLUDED) & ~unmeasured
    rows = rows.assign(photographs=counted, mix_ups=counted & message.str.contains(MIX_UP))
    rows["files"] = rows["file"].where(counted, "")
    return _joined(rows, _PLACE, counted, table)


def person_table(table: Table) -> pd.DataFrame:
    """Return a row for each person and visit, with the mean of the two eyes' means."""
    visits = visit_table(table)
    counted = visits["photographs"] > 0
    # A photograph of unknown side may be of either eye, so it counts only where it is alone.
    sided = counted & (visits["eye"] != "")
    counted &= sided | ~sided.groupby([visits["person"], visits["visit"]]).transform("any")
    visits.loc[~counted, ["photographs", "mix_ups", "files"]] = 0, 0, ""
    return _joined(visits.assign(eyes=counted), ["person", "visit"], counted, table)


def change_table(rows: Sequence[changes.Row], table: Table) -> pd.DataFrame:
    """Return a row for each eye and later visit, with the user's own columns at that visit."""
    frame = pd.DataFrame(rows, columns=list(changes.COLUMNS))
    frame = frame.astype(dict.fromkeys(("days", "arteries", "veins", "photographs"), "Int64"))
    frame = frame.astype(dict.fromkeys((*NUMBERS, "match"), float))
    if not rows:
        return frame
    own = _own_columns(table)
    shared = _shared(_placed(table), _PLACE, own).reset_index()
    frame = frame.merge(shared, on=_PLACE, how="left")
    return frame[[*changes.COLUMNS[:4], *own, *changes.COLUMNS[4:]]]


def _own_columns(table: Table) -> list[str]:
    return [name for name in table.columns if not describe(name)]


def _placed(table: Table) -> pd.DataFrame:
    """Return the rows that have a person, with their eye and visit as `place_of` gives them."""
    if not (table.texts("person") != "").any():
        raise InputError("No photograph has a person. Give a sheet, or a pattern for the names.")
    side, visit, date = map(table.texts, ("eye", "visit", "date"))
    place = {
        "eye": np.where(side != "", side, table.texts("laterality")),
        "visit": np.where(visit != "", visit, date),
        "date": date,
    }
    return pd.DataFrame(table.columns | place).query("person != ''").copy()


def _joined(
    rows: pd.DataFrame, keys: list[str], counted: "pd.Series[bool]", table: Table
) -> pd.DataFrame:
    measures = [name for name in table.columns if _is_measure(name, table)]
    errors = [name for name in measures if name.endswith("_error")]
    values = rows[measures].where(counted, axis=0).groupby([rows[key] for key in keys])
    means = values.mean()
    squares = (rows[errors].where(counted, axis=0) ** 2).groupby([rows[key] for key in keys])
    means[errors] = np.sqrt(squares.sum(min_count=1)) / squares.count()

    counts = rows.groupby(keys)[[n for n in ("eyes", "photographs", "mix_ups") if n in rows]].sum()
    about = _shared(rows, keys, ["date", *_own_columns(table)])
    about["date"] = about["date"].str[:10]  # the earliest
    scale = _shared(rows[counted], keys, [n for n in (*_OF_THE_SCALE, "files") if n in rows])
    scale = scale.reindex(means.index).fillna(
        dict.fromkeys(scale.select_dtypes(exclude="number"), "")
    )
    mixed = scale["unit"].str.contains(", ") if "unit" in scale else np.zeros(len(scale), bool)
    means.loc[mixed, [name for name in measures if power_of(name)]] = np.nan
    none = np.where(counts["photographs"] == 0, "no photograph is measured and not excluded", "")
    reason = pd.Series(np.where(mixed, _MIXED_UNITS, none), means.index, name="reason")
    joined = pd.concat(
        [
            about,
            counts,
            scale.filter(["unit"]),
            means,
            scale.drop(columns="unit", errors="ignore"),
            reason,
        ],
        axis=1,
    ).reset_index()

    def order(row: int) -> list[object]:
        person, side, visit, date = (cells[row] for cells in columns)
        return [natural(person), person, side != "right", side, date, natural(visit)]

    blank = [""] * len(joined)
    columns = [list(joined.get(name, blank)) for name in (*_PLACE, "date")]
    return joined.iloc[sorted(range(len(joined)), key=order)].reset_index(drop=True)


def _is_measure(name: str, table: Table) -> bool:
    column = describe(name)
    is_number = table.columns[name].dtype != object
    return bool(is_number and column and column.unit != "px" and name not in _OF_ONE_PHOTOGRAPH)


def _shared(rows: pd.DataFrame, keys: list[str], names: list[str]) -> pd.DataFrame:
    """Return what each group's rows say: the mean of numbers, and each different text."""
    columns = {}
    for name in names:
        if pd.api.types.is_numeric_dtype(rows[name]):
            columns[name] = rows.groupby(keys)[name].mean()
            continue
        texts = rows.loc[rows[name] != "", [*keys, name]].drop_duplicates().sort_values(name)
        listed = (texts[name].astype(object) + ", ").groupby([texts[key] for key in keys]).sum()
        columns[name] = listed.astype(str).str[:-2]
    index = rows.groupby(keys).size().index
    empty = {name: "" for name in names if not pd.api.types.is_numeric_dtype(rows[name])}
    return pd.DataFrame({n: cells.reindex(index) for n, cells in columns.items()}, index).fillna(
        empty
    )
