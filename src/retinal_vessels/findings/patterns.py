"""Details that stand in the files' paths, as in ``{person}_{eye}_{visit}``."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from retinal_vessels.errors import InputError
from retinal_vessels.findings.details import Details, details_of
from retinal_vessels.io.cells import SIDE_WORDS, Cell
from retinal_vessels.io.naming import composed
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.spreadsheets import Row, Sheet, key_of

_FIELD = re.compile(r"\{([^\W\d][\w -]*|)\}")
_DATE = r"\d{8}|\d{1,4}[-._ ](?:\d{1,2}|[a-z]{3,9})[-._ ]\d{1,4}"
_MOST_FIELDS = 8  # trying every split of a name takes exponentially longer with more


class NamePattern:
    """Matches the end of a path, without its suffix. ``{}`` stands for an unwanted part."""

    def __init__(self, text: str) -> None:
        self.text = text
        pattern = composed(text).replace("\\", "/")
        parts = _FIELD.split(image_stem(pattern) or pattern)
        self._literals, self._fields = parts[::2], parts[1::2]
        keys = [key_of(name) for name in self._fields if name]
        if not keys or set("{}") & set("".join(self._literals)):
            raise InputError(
                f"Cannot use the pattern {text!r}. Name each part in braces, as in "
                "{person}_{eye}_{visit}."
            )
        if len(set(keys)) < len(keys) or "file" in keys or len(self._fields) > _MOST_FIELDS:
            raise InputError(
                f"The pattern {text!r} may name each part once, none of them file, and have at "
                f"most {_MOST_FIELDS}. Write {{}} for a part that is not wanted."
            )
        self._depth = pattern.count("/") + 1
        self._shortest, self._longest = self._expression("+?"), self._expression("+")

    def details(self, reading: dict[str, Cell], orders: Sequence[str], where: str) -> Details:
        """Return what one of a path's `readings` says."""
        headings = {key_of(name): name for name in self._fields if name}
        return details_of(Sheet(self.text, headings, [Row(0, where, "", reading)], "."), orders)[0]

    def readings(self, path: str) -> list[dict[str, Cell]]:
        """Return the parts of a path: none if it does not fit, and two sets if that is in doubt."""
        ending = "/".join(composed(path).replace("\\", "/").split("/")[-self._depth :])
        ending = image_stem(ending) or ending
        if not (shortest := self._shortest.fullmatch(ending)):
            return []
        first, last = (
            {
                key_of(name): part
                for name, part in zip(self._fields, match.groups(), strict=True)
                if name
            }
            for match in (shortest, self._longest.fullmatch(ending) or shortest)
        )
        return [first] if first == last else [first, last]

    def _expression(self, repeat: str) -> re.Pattern[str]:
        words = sorted(SIDE_WORDS, key=len, reverse=repeat == "+")
        forms = {"date": _DATE, "eye": "|".join(words)}
        fields = [f"({forms.get(key_of(name), f'[^/]{repeat}')})" for name in self._fields]
        parts = zip(map(re.escape, self._literals), [*fields, ""], strict=True)
        return re.compile("".join(literal + field for literal, field in parts), re.IGNORECASE)


@lru_cache(256)
def details_in_path(pattern: str, orders: tuple[str, ...], path: str) -> Details:
    """Return what a path says by a pattern, or nothing if it cannot be read in one way."""
    parser = _parsed(pattern)
    if len(readings := parser.readings(path)) == 1:
        with suppress(InputError):  # the file has been renamed since the pattern was given
            return parser.details(readings[0], orders, "")
    return {}


_parsed = lru_cache(16)(NamePattern)
