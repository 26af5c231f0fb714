"""The base of every stage's frozen, validated settings.

A field's default, range and help text stand once, in its `setting` call. Model files, widgets and
the command line all read them from there.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Self, TypeVar, Union, get_args, get_origin, get_type_hints

from retinal_vessels.errors import InputError, require_choice

T = TypeVar("T")


def setting(default: T, help: str, limits: tuple[float, float] | None = None) -> T:
    """Declare a field of a `Settings` class. A number needs inclusive `limits`."""
    return field(default=default, metadata={"help": help, "limits": limits})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Settings that check themselves when made, and convert to and from JSON values."""

    __slots__ = ("_named",)  # not among the fields, so it does not make equal settings differ

    def __new__(cls, **fields: Any) -> Self:
        settings = super().__new__(cls)
        object.__setattr__(settings, "_named", frozenset(fields))
        return settings

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __post_init__(self) -> None:
        for spec in fields(self):
            kind = self.types()[spec.name]
            value = _checked(spec.name, getattr(self, spec.name), kind, spec.metadata["limits"])
            object.__setattr__(self, spec.name, value)

    @classmethod
    @cache
    def types(cls) -> dict[str, Any]:
        """Return each field's annotation."""
        return get_type_hints(cls)

    @classmethod
    def help(cls, name: str) -> str:
        return cls.__dataclass_fields__[name].metadata["help"]

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Make settings from the output of `to_dict`. Missing fields take their defaults."""
        for name in values:
            require_choice("setting", name, [spec.name for spec in fields(cls)])
        return cls(**values)

    def changed(self, **changes: Any) -> Self:
        """Return a copy with some fields replaced. Unknown names are refused."""
        return self.from_dict({**self.given(), **changes})

    def given(self) -> dict[str, Any]:
        """Return the fields that were named, even at their defaults, or that differ from those."""
        named, usual = getattr(self, "_named"), vars(type(self)())  # noqa: B009 (it is no field)
        return {n: value for n, value in vars(self).items() if n in named or value != usual[n]}

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return asdict(self)


def _checked(name: str, value: Any, kind: Any, limits: tuple[float, float]) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (UnionType, Union):  # ``X | None``, perhaps with a Literal of words between them
        if value is None or (isinstance(value, str) and value in get_args(arguments[1])):
            return value
        return _checked(name, value, arguments[0], limits)
    if origin is Literal:
        require_choice(name, value, arguments)
        return value
    if origin is tuple:
        if not isinstance(value, list | tuple) or not 0 < len(value) <= 64:
            raise InputError(f"{name} must list 1 to 64 values, not {value!r}.")
        return tuple(_checked(name, item, arguments[0], limits) for item in value)
    if kind in (int, float):
        low, high = limits
        number: Any = value
        if not isinstance(value, Integral if kind is int else Real) or not low <= number <= high:
            noun = "a whole number" if kind is int else "a number"
            raise InputError(f"{name} must be {noun} from {low:g} to {high:g}, not {value!r}.")
        return kind(value)
    if issubclass(kind, Settings) and isinstance(value, Mapping):
        return kind.from_dict(value)
    if not isinstance(value, kind):
        raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}.")
    return value
