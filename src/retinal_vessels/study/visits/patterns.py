"""Details that stand in the files' paths, as in ``{person}_{eye}_{visit}``."""

import re

from retinal_vessels.errors import InputError
from retinal_vessels.io.cells import SIDE_WORDS
from retinal_vessels.io.naming import composed
from retinal_vessels.io.photographs import image_stem
from retinal_vessels.io.spreadsheets import Row, Sheet, key_of
from retinal_vessels.study.visits.details import Described, details_of
from retinal_vessels.study.visits.matching import Files, listed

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

    def describe(self, files: Files) -> Described:
        """Read each file's path. One that can be divided in two ways is not read."""
        rows = []
        unfit: list[str] = []
        doubtful: list[str] = []
        for position, (name, *paths) in enumerate(files):
            readings = next(filter(None, map(self._readings, [*paths, name])), [])
            if len(readings) == 1:
                rows.append(Row(position, f"The name {name}", name, dict(readings[0])))
            else:
                (doubtful if readings else unfit).append(name)
        remarks = [
            listed(f"These names do not fit {self.text}", unfit),
            listed(f"These names fit {self.text} in more than one way", doubtful),
        ]
        if files and not rows:
            raise InputError(
                f"{' '.join(filter(None, remarks))} Change the pattern, or give a sheet."
            )
        headings = {key_of(name): name for name in self._fields if name}
        details = details_of(Sheet(self.text, headings, rows, "."))
        found = {row.line: one for row, one in zip(rows, details, strict=True)}
        return Described(found, [remark for remark in remarks if remark])

    def _readings(self, path: str) -> list[dict[str, str]]:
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
