"""Where each photograph of a study lies, in so few words that 50,000 are checked in a second."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from retinal_vessels.findings.names import Names
from retinal_vessels.findings.origin import Origin, Place
from retinal_vessels.findings.recipe import MEASURING, Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import place_from_json, require_inside


class Slot(NamedTuple):
    """A record's own fields, the key of its `recipe`, and the stamps of its result `files`."""

    place: Place | None
    id: str
    file: str
    stem: str
    key: str
    stamp: str
    file_digest: str
    recipe: str
    files: Mapping[str, str]

    @property
    def origin(self) -> Origin:
        return Origin(self.place, stamp=self.stamp, file_digest=self.file_digest)


def names_of(slots: Collection[Slot]) -> Names:
    return Names((slot.file for slot in slots), (slot.stem for slot in slots))


def describe_slot(record: Record, described: Mapping[str, Any], folder: str) -> tuple[str, str]:
    """Return, as JSON, a record's entry in the list of photographs, and its slot in `folder`."""
    place, origin = described["origin"]["place"], record.origin
    listed = {
        **{name: described[name] for name in ("file", "stem", "key")},
        **{name: place and place[name] for name in ("relative", "member")},
        **{name: getattr(origin, name) for name in ("stamp", "file_digest", "shape")},
        MEASURING: record.recipe.measure is not None,
    }
    files = {name: file.stamp for name, file in record.files.items()}
    own = record.id, record.file, record.stem, record.key, origin.stamp, origin.file_digest
    where = origin.place and [folder, place["relative"], *origin.place]
    return json.dumps(listed), json.dumps([where, *own, record.recipe.key, files])


def slots_from(texts: Iterable[str], folder: str) -> list[Slot]:
    """Read slots. Their places are worked out again only if the study has moved."""

    def place(saved_in: str, relative: str, path: str, member: str | None, elsewhere: str) -> Place:
        if saved_in == folder:
            return Place(path, member, elsewhere)
        saved = {"relative": relative, "member": member, "absolute": elsewhere or path}
        return place_from_json(saved, folder)

    return [Slot(at and place(*at), *own) for at, *own in json.loads(f"[{','.join(texts)}]")]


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
