"""The SQLite file that holds a study: its records, their values, their rows and their models.

A transaction is all or nothing, even if the process is killed, and a second writer waits for it.
"""

import json
import sqlite3
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from threading import RLock
from typing import Any

from retinal_vessels.analysis.row import row_of
from retinal_vessels.errors import InputError
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import record_from_json, record_to_json, stored_values
from retinal_vessels.findings.table import EDITABLE_FILES
from retinal_vessels.io.naming import composed
from retinal_vessels.study.rows import PackedRow, Table

FORMAT_VERSION = 1
_WAIT_SECONDS = 120
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (id TEXT PRIMARY KEY, name BLOB, recipe TEXT, json TEXT);
CREATE INDEX IF NOT EXISTS by_name ON records (name);
CREATE INDEX IF NOT EXISTS by_recipe ON records (recipe);
CREATE TABLE IF NOT EXISTS contents (
    record TEXT, digest TEXT, content BLOB, UNIQUE (record, digest)
);
CREATE TABLE IF NOT EXISTS rows (
    id TEXT PRIMARY KEY, name BLOB, revision INT, stamps TEXT, layout INT, texts TEXT, numbers BLOB
);
CREATE INDEX IF NOT EXISTS by_revision ON rows (revision);
CREATE TABLE IF NOT EXISTS layouts (id INTEGER PRIMARY KEY, json TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS recipes (key TEXT PRIMARY KEY, json TEXT);
CREATE TABLE IF NOT EXISTS models (name TEXT PRIMARY KEY, content BLOB);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, json TEXT);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Store:
    """Paths in records are kept relative to `folder`. Without a `path`, the store is in memory."""

    def __init__(self, path: Path | None, folder: Path) -> None:
        self.folder = str(folder)
        self._lock = RLock()
        self._recipes: dict[str, Recipe] = {}
        with self._translating_errors():
            self._db = sqlite3.connect(
                path or ":memory:", _WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            self.close = weakref.finalize(self, self._db.close)
            version = self._one("PRAGMA user_version")
            if not version:
                self._db.executescript(_SCHEMA)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written by a newer version of napari-retinal-vessels. "
                "Upgrade to open it."
            )

    @contextmanager
    def transaction(self, *, writing: bool = True) -> Iterator[None]:
        """Keep other writers out. Within another transaction, this is part of that one."""
        with self._lock, self._translating_errors():
            if self._db.in_transaction:
                yield
                return
            self._db.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._db:
                yield

    def find(self, file: str) -> str | None:
        """Return the id of the record with this name in the table."""
        return self._one("SELECT id FROM records WHERE name = ?", _name(file))

    def record(self, record_id: str) -> Record | None:
        """Return a record whose values are fetched on use, which is safe within a transaction."""
        text = self._one("SELECT json FROM records WHERE id = ?", record_id)
        return self._parse(text) if text else None

    def records(self) -> Iterator[Record]:
        """Yield every record in order of name, as `record` does."""
        return (
            self._parse(text) for (text,) in self._all("SELECT json FROM records ORDER BY name")
        )

    def records_naming(self, digest: str) -> list[Record]:
        """Return the records that have a digest anywhere in them. This reads through all."""
        found = self._all("SELECT json FROM records WHERE instr(json, ?)", digest)
        return [self._parse(text) for (text,) in found]

    def with_correction(self, finding: str) -> list[str]:
        """Return the ids of the records in which a person has given this finding."""
        query = "SELECT id FROM records WHERE instr(json, ?) AND json_extract(json, ?) IS NOT NULL"
        return [at for (at,) in self._all(query, f'"{finding}": [', f"$.findings.{finding}[1]")]

    def save(self, record: Record) -> None:
        """Add or replace a record, with its row."""
        values, row = stored_values(record), PackedRow.of(row_of(record, self.folder))
        stamps = [
            record.files[name].stamp if name in record.files else "" for name in EDITABLE_FILES
        ]
        text, name = json.dumps(record_to_json(record, self.folder)), _name(record.file)
        with self.transaction():
            kept = {
                d for (d,) in self._all("SELECT digest FROM contents WHERE record = ?", record.id)
            }
            for digest in values.keys() - kept:
                self._put("contents", record.id, digest, values[digest].content)
            for digest in kept - values.keys():
                self._all("DELETE FROM contents WHERE record = ? AND digest = ?", record.id, digest)
            self.save_recipe(record.recipe)
            self._put("records", record.id, name, record.recipe.key, text)
            self._all("INSERT OR IGNORE INTO layouts (json) VALUES (?)", row.layout)
            layout = self._one("SELECT id FROM layouts WHERE json = ?", row.layout)
            watched = json.dumps([record.stem, *stamps])
            self._put("rows", record.id, name, self._next_revision(), watched, layout, *row[1:])

    def delete(self, record_id: str) -> None:
        with self.transaction():
            for table, column in (("records", "id"), ("rows", "id"), ("contents", "record")):
                self._all(f"DELETE FROM {table} WHERE {column} = ?", record_id)
            self._next_revision()

    @property
    def revision(self) -> int:
        """A number that rises with every change to a record."""
        return self.note("revision") or 0

    def __len__(self) -> int:
        return self._one("SELECT count(*) FROM rows")

    def table(self, columns: Collection[str] | None = None, *, after: int = 0) -> Table:
        """Return the rows in order of name, or only those that changed `after` a revision."""
        query = "SELECT name, id, layout, texts, numbers FROM rows"
        with self.transaction(writing=False):
            layouts = dict(self._all("SELECT id, json FROM layouts"))
            found = self._all(f"{query} WHERE revision > ?", after) if after else self._all(query)
        found.sort()
        rows = [(at, PackedRow(layouts[layout], *cells)) for _, at, layout, *cells in found]
        return Table.of(rows, columns)

    def stamps(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield each record's id and stem, and the stamps that its editable files should have."""
        for record_id, text in self._all("SELECT id, stamps FROM rows"):
            stem, *stamps = json.loads(text)
            yield record_id, stem, stamps

    def save_recipe(self, recipe: Recipe) -> None:
        if not self._one("SELECT 1 FROM recipes WHERE key = ?", recipe.key):
            self._put("recipes", recipe.key, json.dumps(recipe.to_dict()))

    def recipe(self, key: str) -> Recipe:
        if key not in self._recipes:
            text = self._one("SELECT json FROM recipes WHERE key = ?", key)
            self._recipes[key] = Recipe.from_dict(json.loads(text))
        return self._recipes[key]

    def recipes_in_use(self) -> list[tuple[Recipe, int]]:
        """Return each recipe with its number of records, the commonest first."""
        counts = self._all("SELECT recipe, count(*) FROM records GROUP BY recipe ORDER BY 2 DESC")
        return [(self.recipe(key), count) for key, count in counts]

    def model(self, name: str) -> bytes | None:
        return self._one("SELECT content FROM models WHERE name = ?", name)

    def model_names(self) -> set[str]:
        return {name for (name,) in self._all("SELECT name FROM models")}

    def save_model(self, name: str, content: bytes) -> None:
        self._put("models", name, content)

    def delete_models(self, names: Iterable[str]) -> None:
        for name in names:
            self._all("DELETE FROM models WHERE name = ?", name)

    def note(self, name: str) -> Any:
        """Return a JSON value that is about the whole study, or None."""
        return json.loads(self._one("SELECT json FROM notes WHERE name = ?", name) or "null")

    def save_note(self, name: str, value: Any) -> None:
        self._put("notes", name, json.dumps(value))

    def _parse(self, text: str) -> Record:
        saved = json.loads(text)
        return record_from_json(
            saved, self.folder, self.recipe, partial(self._content, saved["id"])
        )

    def _content(self, record_id: str, digest: str) -> bytes:
        query = "SELECT content FROM contents WHERE record = ? AND digest = ?"
        return self._one(query, record_id, digest)

    def _next_revision(self) -> int:
        revision = self.revision + 1
        self.save_note("revision", revision)
        return revision

    def _put(self, table: str, *values: Any) -> None:
        self._all(_insertion(table, len(values)), *values)

    def _one(self, query: str, *parameters: Any) -> Any:
        rows = self._all(query, *parameters)
        return rows[0][0] if rows else None

    def _all(self, query: str, *parameters: Any) -> list[Any]:
        with self._lock, self._translating_errors():
            return self._db.execute(query, parameters).fetchall()

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"Cannot use the study in {self.folder}: {error}.") from None
        except sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError:
            raise InputError(
                f"The study in {self.folder} is damaged. Restore its hidden folder from a backup."
            ) from None


def _name(file: str) -> bytes:
    return composed(file).encode("utf-8", "surrogatepass")


@cache
def _insertion(table: str, count: int) -> str:
    return f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * count)})"
