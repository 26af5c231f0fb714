"""The tables with a row for each visit, each person and each change."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from retinal_vessels.analysis.row import NOT_MEASURED
from retinal_vessels.change.names import NUMBERS
from retinal_vessels.errors import InputError
from retinal_vessels.findings.columns import describe, power_of
from retinal_vessels.findings.record import EXCLUDED, MIX_UP, REJECTED
from retinal_vessels.measurement import column_table
from retinal_vessels.study.storage.rows import Table
from retinal_vessels.study.visits import changes
from retinal_vessels.study.visits.eyes import natural

_PLACE = ["person", "eye", "visit"]
_COUNTS = ("eyes", "photographs", "mix_ups")
_SOURCES = ("unit", "camera", "axial_length", "pixel_size", "scale_source", "files")
_OF_ONE_PHOTOGRAPH = {column.name for column in column_table.BOOKKEEPING} - {"vessel_share"}
_MIXED_UNITS = "lengths are empty: the photographs' units differ"
_NO_PHOTOGRAPH = "no photograph is measured and not excluded"
Flags: TypeAlias = "pd.Series[bool]"


def visit_table(table: Table) -> pd.DataFrame:
    """Return a row for each person, eye and visit, with the mean of the photographs that count."""
    rows = _placed(table)
    message = rows["message"]
    unmeasured = message.str.contains(REJECTED) | message.str.contains(NOT_MEASURED, regex=False)
    counted = (rows["status"] == "ok") & (rows["review"] != EXCLUDED) & ~unmeasured
    rows = rows.assign(photographs=counted, mix_ups=counted & message.str.contains(MIX_UP))
    return _joined(rows.assign(files=rows["file"]), _PLACE, counted, table)


def person_table(table: Table) -> pd.DataFrame:
    """Return a row for each person and visit, with the mean of the two eyes' means."""
    visits = visit_table(table)
    counted = visits["photographs"] > 0
    # A photograph of unknown side may be of either eye, so it counts only where it is alone.
    sided = counted & (visits["eye"] != "")
    counted &= sided | ~sided.groupby([visits["person"], visits["visit"]]).transform("any")
    visits.loc[~counted, ["photographs", "mix_ups"]] = 0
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
    """Return the rows that have a person. Laterality and date stand in for eye and visit."""
    if not (table.texts("person") != "").any():
        raise InputError("No photograph has a person. Give a sheet, or a pattern for the names.")
    side, visit, date = map(table.texts, ("eye", "visit", "date"))
    place = {
        "eye": np.where(side != "", side, table.texts("laterality")),
        "visit": np.where(visit != "", visit, date),
        "date": date,
    }
    return pd.DataFrame(table.columns | place).query("person != ''").copy()


def _joined(rows: pd.DataFrame, keys: list[str], counted: Flags, table: Table) -> pd.DataFrame:
    """Join the rows that have the same `keys`. Only those that are `counted` give numbers."""
    counts = rows.groupby(keys)[[name for name in _COUNTS if name in rows]].sum()
    about = _shared(rows, keys, ["date", *_own_columns(table)])
    about["date"] = about["date"].str[:10]  # the earliest
    sources = _shared(rows, keys, [name for name in _SOURCES if name in rows], counted)
    unit = sources.pop("unit").to_frame() if "unit" in sources else sources[[]]
    means = _means(
        rows, keys, [name for name in table.columns if _is_measure(name, table)], counted
    )
    mixed = unit["unit"].str.contains(", ") if "unit" in unit else np.zeros(len(means), bool)
    means.loc[mixed, [name for name in means.columns if power_of(name)]] = np.nan
    reasons = np.select([mixed, counts["photographs"] == 0], [_MIXED_UNITS, _NO_PHOTOGRAPH], "")
    reason = pd.Series(reasons, means.index, name="reason")
    return _in_order(pd.concat([about, counts, unit, means, sources, reason], axis=1).reset_index())


def _means(rows: pd.DataFrame, keys: list[str], names: list[str], counted: Flags) -> pd.DataFrame:
    """Return each group's means, and for a column of standard errors that of the mean."""
    values, groups = rows[names].where(counted, axis=0), [rows[key] for key in keys]
    means, errors = values.groupby(groups).mean(), [n for n in names if n.endswith("_error")]
    squares = (values[errors] ** 2).groupby(groups)
    means[errors] = np.sqrt(squares.sum(min_count=1)) / squares.count()
    return means


def _in_order(rows: pd.DataFrame) -> pd.DataFrame:
    places = rows.reindex(columns=[*_PLACE, "date"], fill_value="").itertuples(index=False)
    ranks = [
        (natural(person), person, side != "right", side, date, natural(visit))
        for person, side, visit, date in places
    ]
    return rows.iloc[sorted(range(len(rows)), key=ranks.__getitem__)].reset_index(drop=True)


def _is_measure(name: str, table: Table) -> bool:
    column = describe(name)
    is_number = table.columns[name].dtype != object
    return bool(is_number and column and column.unit != "px" and name not in _OF_ONE_PHOTOGRAPH)


def _shared(
    rows: pd.DataFrame, keys: list[str], names: list[str], counted: "Flags | bool" = True
) -> pd.DataFrame:
    """Return what each group's rows say: the mean of numbers, and each different text."""
    groups = rows.groupby(keys)
    group, index, columns = groups.ngroup().to_numpy(), groups.size().index, dict[str, Any]()
    for name in names:
        if pd.api.types.is_numeric_dtype(rows[name]):
            columns[name] = (
                rows[name].where(rows[name].notna() & counted).groupby(group).mean().to_numpy()
            )
            continue
        texts: list[set[str]] = [set() for _ in index]
        said = ((rows[name] != "") & counted).to_numpy()
        for number, text in zip(group[said], rows[name].to_numpy()[said], strict=True):
            texts[number].add(text)
        columns[name] = [", ".join(sorted(own)) for own in texts]
    return pd.DataFrame(columns, index)
