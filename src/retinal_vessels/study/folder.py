"""Finding, making, opening and locking a results folder."""

import json
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import Timeout

from retinal_vessels import __version__
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.io.files import PARTIAL, file_stamp
from retinal_vessels.io.locks import file_lock
from retinal_vessels.legacy import folders as legacy
from retinal_vessels.legacy.earlier import Earlier
from retinal_vessels.study.intake.admission import moved
from retinal_vessels.study.storage.database import DamagedIndex
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.log import EDITS, Log
from retinal_vessels.study.storage.photograph_list import LIST_FILE, OWN_TABLES, note_own_tables
from retinal_vessels.study.storage.result_files import path_of
from retinal_vessels.study.storage.slots import listed_record, names_of
from retinal_vessels.study.storage.store import FORMAT_VERSION, Store

HIDDEN = ".retinal-vessels"
RESULTS_FILE, REPORT_FILE, SETTINGS_FILE = "results.csv", "report.html", "settings.json"
TRUNKS_FILE, COLUMNS_FILE = "trunks.csv", "columns.csv"
TABLE_FILES = (RESULTS_FILE, REPORT_FILE, TRUNKS_FILE, COLUMNS_FILE, LIST_FILE)
REBUILDING = "rebuilding"  # a note: the tables know more than the index does yet
_INDEX = "study.sqlite"
_DAMAGED = (ValueError, KeyError, TypeError, AttributeError)


def is_study(folder: Path) -> bool:
    return (folder / HIDDEN).is_dir() or (folder.is_dir() and Log(folder).exists)


def make_folder(folder: Path, *, overwrite: bool = False) -> None:
    """Make a results folder, unless that would replace somebody else's table or report."""
    if is_study(folder):
        return
    legacy.refuse_remains(folder)
    for name in () if overwrite else (*TABLE_FILES, SETTINGS_FILE):
        if (folder / name).exists():
            raise InputError(f"{folder} has a {name} of its own. Choose another folder.")
    Log(folder).make()


def open_ledger(path: str | os.PathLike[str], *, has_results: bool = True) -> Ledger:
    """Open a study's folder. An earlier release's is brought into today's format."""
    folder = Path(os.path.abspath(path))  # noqa: PTH100 (paths are kept relative to this name)
    if not is_study(folder):
        legacy.refuse_remains(folder)
        raise InputError(f"{path} is no study. Give the folder that segment wrote its results to.")
    log, hidden = Log(folder), folder / HIDDEN
    is_current = legacy.store_version(hidden / _INDEX) >= FORMAT_VERSION
    needed = (folder, hidden, folder / EDITS, *([hidden / _INDEX] if is_current else []))
    writable = all(os.access(path, os.W_OK) for path in needed if path.exists())
    ledger = Ledger(_open_index(folder, log, writable=writable), log, writable=writable)
    ledger.has_results = has_results
    if writable:
        log.make()
        ledger.log_models()
    release = [__version__, *([step.version, step.fingerprint] for step in STEPS.values())]
    if ledger.store.note("release") != release:
        ledger.store.outdate_rows(release)
    _add_listed(ledger)
    ledger.catch_up()
    if writable:
        legacy.delete_old_records(hidden)
    return ledger


def take_in(ledger: Ledger, earlier: Earlier) -> None:
    """Fill an empty study with what an earlier release stored."""
    with ledger.store.transaction():
        for name, content in earlier.models.items():
            ledger.store.put("models", name, content)
        for name, note in earlier.notes.items():
            ledger.store.save_note(name, note)
        for record in earlier.records:
            ledger.add([record])
        for key, edits in earlier.edits.items():
            ledger.store.add_edits(key, edits)


def end_rebuilding(store: Store) -> None:
    """Let the tables be written again. Keep the last, if it has numbers that cannot be made now."""
    if store.note(REBUILDING):
        if len(store) and not any(slot.origin.present_stamp for slot in store.slots()):
            raise InputError(
                f"{store.folder} has lost its hidden folder, and none of its photographs is at its "
                "place. The tables were left as they are. Put the photographs back, and run again."
            )
        records = filter(None, map(store.record, store.unsettled(FIRST)))
        if any(
            record.key and not (record.runs or record.origin.present_stamp) for record in records
        ):
            store.save_note(OWN_TABLES, [])
        store.save_note(REBUILDING, False)


@contextmanager
def waiting_for(folder: Path, job: str) -> Iterator[None]:
    """Wait until no other process does this job in the folder."""
    with file_lock(folder / HIDDEN / f"{job}.lock"):
        yield


@contextmanager
def only_batch(folder: Path) -> Iterator[None]:
    """Refuse to go on if another batch runs in the folder."""
    try:
        held = file_lock(folder / HIDDEN / "batch.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(
            f"Another batch is running in {folder}. Wait until it ends, or choose another folder."
        ) from None
    with held:
        yield


def remove_partial_files(ledger: Ledger) -> None:
    """Delete what a killed writer left half written."""
    found = [
        Path(parent, name)
        for parent, _, names in os.walk(ledger.folder)
        for name in names
        if name.endswith(PARTIAL)
    ]
    if found:  # a living writer holds one of these two locks until its file has its name
        with waiting_for(Path(ledger.folder), "tables"), ledger.store.transaction():
            for path in found:
                path.unlink(missing_ok=True)


def _open_index(folder: Path, log: Log, *, writable: bool) -> Store:
    index = folder / HIDDEN / _INDEX
    earlier = legacy.read_folder(index, has_log=log.exists)
    if not writable:
        with suppress(DamagedIndex):
            if not earlier and legacy.store_version(index):
                return Store(index, folder, writable=False)
        ledger = Ledger(Store(None, folder))
        take_in(ledger, earlier or Earlier())
        return ledger.store
    index.parent.mkdir(exist_ok=True)
    with waiting_for(folder, "opening"):
        if earlier and (earlier := legacy.read_folder(index, has_log=log.exists)):
            _migrate(earlier, index)
        try:
            return Store(index, folder)
        except DamagedIndex:
            if not log.exists:
                raise
        index.unlink()
        return Store(index, folder)


def _migrate(earlier: Earlier, index: Path) -> None:
    """Build the index under another name, so that a migration that is killed changes nothing."""
    new = index.with_name("new.sqlite")
    for leftover in index.parent.glob("new.*"):
        leftover.unlink()
    with closing(Store(new, index.parents[1])) as store:
        take_in(Ledger(store), earlier)
    new.replace(index)


def _add_listed(ledger: Ledger) -> None:
    """Give a lost or older index the photographs, and the new names, that another has listed."""
    store, path = ledger.store, Path(ledger.folder, LIST_FILE)
    if (stamp := file_stamp(path)) in ("", store.note("list")):
        return
    with store.transaction(), suppress(*_DAMAGED):  # a rerun lists them too
        slots = store.slots()
        names = names_of(slots)
        known = {slot.key: slot for slot in slots if slot.key}
        saved = json.loads(path.read_bytes())
        listed = [listed_record(entry, ledger.folder) for entry in saved["photographs"]]
        unclaimed = [record for record in listed if names.are_free(record.file, record.stem)]
        for record in unclaimed:
            has_results = file_stamp(path_of(ledger.folder, record.stem, "vessels"))
            if has_results and (slot := known.get(record.key)):
                renamed = partial(moved, record.file, record.stem, record.origin.place)
                ledger.change([slot.id], renamed, files=False)
        if new := [record for record in unclaimed if record.key not in known]:
            ledger.add(new)
            store.save_note(REBUILDING, True)
        note_own_tables(store, *saved["table"].split())
        store.save_note("list", stamp)
