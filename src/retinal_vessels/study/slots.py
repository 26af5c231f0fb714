"""Where each photograph of a study lies, in so few words that 50,000 are checked in a second."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.findings.recipe import MEASURING, Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import place_from_json, require_inside


class Slot(NamedTuple):
    """A record's own fields, the key of its `recipe`, and the stamps of its result `files`."""

    id: str
    file: str
    stem: str
    key: str
    place: Place | None
    stamp: str
    file_digest: str
    recipe: str
    files: Mapping[str, str]

    @property
    def origin(self) -> Origin:
        return Origin(self.place, stamp=self.stamp, file_digest=self.file_digest)


def describe_slot(record: Record, described: Mapping[str, Any]) -> tuple[str, str]:
    """Return, as JSON, a record's entry in the list of photographs, and what is local to here."""
    place, origin = described["origin"]["place"] or {}, record.origin
    listed = {
        **{name: described[name] for name in ("file", "stem", "key")},
        **{name: place.get(name) for name in ("relative", "member")},
        **{name: getattr(origin, name) for name in ("stamp", "file_digest", "shape")},
        MEASURING: record.recipe.measure is not None,
    }
    stamps = {name: file.stamp for name, file in record.files.items()}
    return json.dumps(listed), json.dumps([place.get("absolute"), stamps])


def slots_from(rows: Sequence[tuple[str, str, str, str]], folder: str) -> list[Slot]:
    """Take each record's id and recipe, with the two texts of `describe_slot`."""
    slots = []
    for record_id, recipe, *texts in rows:
        listed, (absolute, stamps) = json.loads(f"[{texts[0]},{texts[1]}]")
        listed["absolute"] = absolute
        place = place_from_json(listed, folder) if absolute else None
        file, stem, key = listed["file"], listed["stem"], listed["key"]
        stamp, digest = listed["stamp"], listed["file_digest"]
        slots.append(Slot(record_id, file, stem, key, place, stamp, digest, recipe, stamps))
    return slots


def listed_record(listed: Mapping[str, Any], folder: str) -> Record:
    """Return a record for an entry in the list of photographs. Nothing is found in it yet."""
    require_inside(listed["stem"])
    origin = Origin(
        place_from_json(listed, folder) if listed["relative"] else None,
        stamp=listed["stamp"],
        file_digest=listed["file_digest"],
        shape=listed["shape"] and (listed["shape"][0], listed["shape"][1]),
    )
    recipe = Recipe().changed({MEASURING: listed[MEASURING]})
    return Record(listed["file"], origin, recipe, stem=listed["stem"], key=listed["key"])
