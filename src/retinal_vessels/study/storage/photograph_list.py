"""The list that says where the photographs lie. The edits name none, and the index may be lost."""

from pathlib import Path

from retinal_vessels.io.files import atomic_write, file_stamp
from retinal_vessels.study.storage.store import Store

LIST_FILE = "photographs.json"
OWN_TABLES, _TABLES_REMEMBERED = "own tables", 100


def write_list(store: Store) -> None:
    """The list also has the digest of the last ``results.csv``, which a rebuild may replace."""
    with store.transaction():
        listed = ",\n".join(row[0] for row in store.all("SELECT listed FROM slots ORDER BY name"))
        table = next(iter(store.note(OWN_TABLES) or ()), "")
        with atomic_write(path := Path(store.folder, LIST_FILE)) as stream:
            stream.write(f'{{"table": "{table}", "photographs": [\n{listed}\n]}}\n'.encode())
        store.save_note("list", file_stamp(path))


def note_own_table(store: Store, digest: str) -> None:
    """Remember a ``results.csv`` as one that nobody has added to, so that it may be replaced."""
    store.save_note(OWN_TABLES, [digest, *(store.note(OWN_TABLES) or ())][:_TABLES_REMEMBERED])
