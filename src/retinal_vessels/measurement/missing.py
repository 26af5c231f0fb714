"""Numbers that could not be measured, and that carry the reason with them."""

import math
from collections.abc import Iterable
from typing import Any

Summary = dict[str, Any]  # values by the names of their columns


class Missing(float):
    """A NaN with a `reason`, which it keeps when it is multiplied or divided."""

    reason: str

    def __new__(cls, reason: str) -> "Missing":
        missing = super().__new__(cls, math.nan)
        missing.reason = reason
        return missing

    def __mul__(self, other: float) -> "Missing":
        return self

    __truediv__ = __mul__


def or_missing(value: float, reason: str) -> float:
    return Missing(reason) if math.isnan(value) else float(value)


def all_missing(names: Iterable[str], reason: str) -> Summary:
    return dict.fromkeys(names, Missing(reason))


def with_reason(summary: Summary) -> Summary:
    """Return plain values, and one `reason` that lists the names for each cause."""
    plain = dict(summary)
    names: dict[str, list[str]] = {}
    for name, value in summary.items():
        if isinstance(value, Missing):
            names.setdefault(value.reason, []).append(name)
            plain[name] = math.nan
    causes = (f"{', '.join(group)}: {reason}" for reason, group in names.items())
    return plain | {"reason": "; ".join(causes)}
