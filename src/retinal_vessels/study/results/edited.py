"""Replacing a table. One that somebody has changed is that person's work, and is kept as a copy."""

import csv
import hashlib
import re
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import StringIO
from pathlib import Path

from retinal_vessels.findings.origin import file_digest
from retinal_vessels.io.files import atomic_write, stamp_of
from retinal_vessels.study.storage.photograph_list import note_own_tables, own_tables
from retinal_vessels.study.storage.store import Store

REMOVED = "(removed)"
WRITTEN = "tables"  # a note: the state of the study when they were last written, and their stamps
_ENCODINGS = ("utf-8", "cp1252")  # ours, and that in which Excel saves a plain CSV
_BETWEEN_NAMES = re.compile("([,;:] )")


def replace_table(table: Path, store: Store, parts: Iterable[bytes]) -> None:
    digest = hashlib.sha256()
    with atomic_write(table) as stream:
        for part in parts:
            stream.write(part)
            digest.update(part)
        note_own_tables(store, digest.hexdigest())
        if table.exists() and not is_own(table, store):
            name = f"{table.stem}_edited_{time.strftime('%Y%m%d-%H%M%S')}"
            with atomic_write(table.with_stem(name)) as copy:
                copy.write(table.read_bytes())


def is_own(table: Path, store: Store) -> bool:
    """Say whether a table is as it was written here, or in another copy of the study."""
    is_untouched = stamp_of(table) in (store.note(WRITTEN) or {}).get("stamps", ())
    return is_untouched or file_digest(table) in own_tables(store)


def rename_in_copies(table: Path, new_names: Mapping[str, str]) -> None:
    """Replace old names, which may be patients', in a table's copies.

    They are read as Latin-1, which keeps the bytes of every other cell in any encoding.
    """
    new_cells = {}
    for encoding in reversed(_ENCODINGS):
        for names in new_names.items():
            old, new = (name.encode(encoding, "replace").decode("latin-1") for name in names)
            new_cells[old] = new
            new_cells[f"'{old}"] = f"'{new}"  # as we write what could be taken for a formula
    for copy in table.parent.glob(f"{table.stem}_edited_*.csv"):
        text = copy.read_bytes().decode("latin-1")
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        with suppress(csv.Error):  # it is no table any more
            rows = list(csv.reader(StringIO(text, newline=""), delimiter=delimiter))
            renamed = [_renamed(row, new_cells) for row in rows]
            if renamed != rows:
                csv.writer(content := StringIO(), delimiter=delimiter).writerows(renamed)
                with atomic_write(copy, durable=True) as stream:
                    stream.write(content.getvalue().encode("latin-1"))


def _renamed(row: list[str], new_names: Mapping[str, str]) -> list[str]:
    """Replace names that fill a cell or stand in a list, and then those in the row's messages."""
    cells = [[cell] if cell in new_names else _BETWEEN_NAMES.split(cell) for cell in row]
    found = new_names.keys() & {part for parts in cells for part in parts}
    renamed = ["".join(new_names.get(part, part) for part in parts) for parts in cells]
    for old in found:
        new = new_names[old]
        for old_word, new_word in ((old, new), (old.rpartition("/")[2], new.rpartition("/")[2])):
            word = rf"(?<!\S){re.escape(old_word)}(?= )"
            renamed = [new_word.join(re.split(word, cell)) for cell in renamed]
    return renamed
