"""The list that says where the photographs lie. The edits name none, and the index may be lost."""

from pathlib import Path

from retinal_vessels.io.files import atomic_write, file_stamp
from retinal_vessels.study.storage.store import Store

LIST_FILE = "photographs.json"
OWN_TABLES = "own tables"  # a note: digests of the tables that were written here, the last first
_TABLES_LISTED, _TABLES_REMEMBERED = 4, 400


def write_list(store: Store) -> None:
    """The list also has the digests of the last tables, which a rebuild may replace."""
    with store.transaction():
        listed = ",\n".join(row[0] for row in store.all("SELECT listed FROM slots ORDER BY name"))
        tables = " ".join(filter(None, own_tables(store)[:_TABLES_LISTED]))
        with atomic_write(path := Path(store.folder, LIST_FILE)) as stream:
            stream.write(f'{{"table": "{tables}", "photographs": [\n{listed}\n]}}\n'.encode())
        store.save_note("list", file_stamp(path))


def own_tables(store: Store) -> list[str]:
    return store.note(OWN_TABLES) or []


def note_own_tables(store: Store, *digests: str) -> None:
    """Remember tables as ones that nobody has added to, so that they may be replaced."""
    store.save_note(OWN_TABLES, [*digests, *own_tables(store)][:_TABLES_REMEMBERED])
