"""The copies of tables that somebody has changed. They are that person's work, and are kept."""

import csv
import time
from collections.abc import Mapping
from contextlib import suppress
from io import StringIO
from pathlib import Path

from retinal_vessels.io.files import atomic_write

REMOVED = "(removed)"
_ENCODINGS = ("utf-8", "cp1252")  # ours, and that in which Excel saves a plain CSV


def keep_copy(table: Path) -> None:
    name = f"{table.stem}_edited_{time.strftime('%Y%m%d-%H%M%S')}"
    with atomic_write(table.with_stem(name)) as copy:
        copy.write(table.read_bytes())


def rename_in_copies(table: Path, new_names: Mapping[str, str]) -> None:
    """Replace the cells that hold an old name, which may be a patient's, in a table's copies.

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
            renamed = [[new_cells.get(cell, cell) for cell in row] for row in rows]
            if renamed != rows:
                csv.writer(content := StringIO(), delimiter=delimiter).writerows(renamed)
                with atomic_write(copy, durable=True) as stream:
                    stream.write(content.getvalue().encode("latin-1"))
