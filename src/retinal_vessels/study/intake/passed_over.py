"""The files that batches have met, and that are no photographs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from retinal_vessels.io.files import path_from, stamp_of
from retinal_vessels.study.folder import SETTINGS_FILE, TABLE_FILES
from retinal_vessels.study.intake.inputs import Input, PassedOver
from retinal_vessels.study.storage.log import EDITS
from retinal_vessels.study.storage.store import Store

NOTE = "files passed over"


def remember_passed_over(
    store: Store, found: Mapping[str, Sequence[Input]], photographs: Sequence[Input]
) -> None:
    """Add a batch's to those of earlier ones, without the study's own files and any that went."""
    known = {(path, member): rest for path, member, *rest in store.note(NOTE) or ()}
    for entry in photographs if known else ():
        known.pop((path_from(store.folder, entry.place.path), entry.place.member), None)
    for what, entries in found.items():
        for name, place in entries:
            if not _is_own(path := path_from(store.folder, place.path), what):
                known[path, place.member] = [what, name]
    present = [[*at, *rest] for at, rest in known.items() if stamp_of(Path(store.folder, at[0]))]
    store.save_note(NOTE, sorted(present, key=lambda entry: entry[2:]))


def _is_own(path: str, what: str) -> bool:
    is_result = what == "earlier results" and not path.startswith("../")
    return is_result or path in (*TABLE_FILES, SETTINGS_FILE) or path.startswith(f"{EDITS}/")


def passed_over_so_far(store: Store) -> PassedOver:
    names: PassedOver = {}
    for _, _, what, name in store.note(NOTE) or ():
        names.setdefault(what, []).append(name)
    return names
