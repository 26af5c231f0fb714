"""The index of a study: its records, values and rows, and its edits as the log has them.

All of it can be made again from the photographs and the log.
"""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from retinal_vessels.analysis.row import findings_digest, row_of
from retinal_vessels.analysis.running import with_found
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import FIRST, MODEL, Edit, edit_from_json, edit_to_json
from retinal_vessels.findings.origin import Origin
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import record_from_json, record_to_json, stored_values
from retinal_vessels.findings.steps import SUFFIXES
from retinal_vessels.findings.values import Value
from retinal_vessels.io.naming import composed
from retinal_vessels.study.storage.database import Database
from retinal_vessels.study.storage.rows import PackedRow, Table, in_bulk
from retinal_vessels.study.storage.slots import Slot, describe_slot, slots_from

FORMAT_VERSION = 2
NAME_COLUMNS = ("file", "mask", "source")
NOT_COMPARABLE = "failed "  # before a digest of findings, as the key of why they were not compared
_WAS = "was "  # before a record's id, in the name of a note
_OF_EDITS = ""  # in place of a record, for the contents that edits hold
_ROWS_AT_ONCE = 2000  # so that reading the table never holds up an edit for long
_WITH_NAMES = ("slots", "records", "rows", "comparisons", "shots", "notes")
_SCHEMA = f"""
CREATE TABLE slots (
    id TEXT PRIMARY KEY, name BLOB, key TEXT, recipe TEXT, revision INT, listed TEXT, local TEXT
);
CREATE INDEX by_name ON slots (name);
CREATE INDEX by_key ON slots (key);
CREATE INDEX by_recipe ON slots (recipe);
CREATE INDEX by_change ON slots (revision, id);
CREATE TABLE records (id TEXT, reading TEXT, json TEXT, UNIQUE (id, reading));
CREATE TABLE contents (record TEXT, digest TEXT, content BLOB, UNIQUE (record, digest));
CREATE TABLE rows (
    id TEXT, reading TEXT, revision INT, settled INT, name BLOB, layout INT, texts TEXT,
    numbers BLOB, UNIQUE (id, reading)
);
CREATE INDEX by_revision ON rows (reading, revision, settled, id);
CREATE TABLE layouts (id INTEGER PRIMARY KEY, json TEXT UNIQUE);
CREATE TABLE edits (
    key TEXT, id TEXT, log TEXT, reading TEXT, finding TEXT, json TEXT, UNIQUE (key, id)
);
CREATE INDEX by_log ON edits (log);
CREATE TABLE bookmarks (log TEXT PRIMARY KEY, stamp TEXT, position INT, tail TEXT);
CREATE TABLE comparisons (key TEXT PRIMARY KEY, json TEXT);
CREATE TABLE shots (id TEXT, reading TEXT, findings TEXT, mix_up TEXT, UNIQUE (id, reading));
CREATE TABLE recipes (key TEXT PRIMARY KEY, json TEXT);
CREATE TABLE models (name TEXT PRIMARY KEY, content BLOB);
CREATE TABLE notes (name TEXT PRIMARY KEY, json TEXT);
PRAGMA user_version = {FORMAT_VERSION}
"""


class Bookmark(NamedTuple):
    """How far a log was read when it had a `stamp`, and a digest of the bytes before that."""

    stamp: str
    position: int
    tail: str


class Store(Database):
    """Paths in records are kept relative to `folder`."""

    def __init__(self, path: Path | None, folder: Path, *, writable: bool = True) -> None:
        super().__init__(path, writable=writable)
        self.folder = str(folder)
        self._recipes: dict[str, Recipe] = {}
        with self.locked():
            if not (version := self.one("PRAGMA user_version")):
                self.all("PRAGMA auto_vacuum = FULL")
                with self.transaction():
                    for statement in _SCHEMA.split(";"):
                        self.all(statement)
        if version > FORMAT_VERSION:
            raise InputError(
                f"{folder} was written by a newer version of napari-retinal-vessels. "
                "Upgrade to open it."
            )

    def __len__(self) -> int:
        return self.one("SELECT count(*) FROM slots")

    @property
    def revision(self) -> int:
        """A number that rises with every change to a record."""
        return self.note("revision") or 0

    def find(self, file: str) -> str | None:
        """Return the id of the record with this name in the table."""
        return self.one("SELECT id FROM slots WHERE name = ?", _name(file))

    def ids(self) -> list[str]:
        """Return every record's id, in order of name."""
        return [at for (at,) in self.all("SELECT id FROM slots ORDER BY name")]

    def stems(self) -> set[str]:
        """Return the start of every record's result files, as a whole path."""
        found = self.all("SELECT listed FROM slots")
        return {os.path.normpath(f"{self.folder}/{json.loads(text)['stem']}") for (text,) in found}

    @in_bulk()
    def slots(self, key: str | None = None) -> list[Slot]:
        """Return all slots, or those whose key starts with `key`."""
        where = "" if key is None else "WHERE key BETWEEN ?1 AND ?1 || '~'"
        found = self.all(f"SELECT local FROM slots {where}", *filter(None, [key]))
        return slots_from((text for (text,) in found), self.folder)

    def record(self, record_id: str, reading: str = FIRST) -> Record | None:
        """Return a record whose values are fetched on use, which is safe within a transaction.

        Another reading borrows whatever the first, or the model alone, found from its own inputs.
        """
        query = "SELECT reading, json FROM records WHERE id = ? AND reading IN (?, ?, ?)"
        with self.transaction():
            texts = dict(self.all(query, record_id, FIRST, reading, reading != FIRST and MODEL))
            if FIRST not in texts:
                return None
            saved = {name: self._parse(record_id, text) for name, text in texts.items()}
            first, own = saved[FIRST], saved.get(reading, Record(""))
            edits = [*self.edits(first.key), *first.drafts]
            query = "SELECT mix_up FROM shots WHERE id = ? AND reading = ?"
            first = replace(first, mix_up=self.one(query, record_id, reading) or "")
        if reading == FIRST:
            return first.with_edits(edits)
        record = replace(first, reading=reading, findings=own.findings, runs=own.runs)
        record = with_found(record.with_edits(edits), *saved.values())
        error = own.error if record["vessels"].value else first.error
        return replace(record, error=error, unusable_edit="", replaces_work=False)

    def save(self, record: Record, *, settled: bool) -> None:
        """Add or replace a record, with its row. One that is `settled` needs no work."""
        row, name = PackedRow.of(row_of(record, self.folder)), _name(record.file)
        with self.transaction():
            revision = self._next_revision()
            if record.reading == FIRST:
                self._save_first(record, revision)
            else:
                self._save_found(record)
            self._keep_contents(record.id, stored_values(record))
            self.all(
                "DELETE FROM contents WHERE record = ?1 AND NOT EXISTS "
                "(SELECT 1 FROM records WHERE id = ?1 AND instr(json, digest))",
                record.id,
            )
            self.all("INSERT OR IGNORE INTO layouts (json) VALUES (?)", row.layout)
            layout = self.one("SELECT id FROM layouts WHERE json = ?", row.layout)
            self.put("rows", record.id, record.reading, revision, settled, name, layout, *row[1:])
            if record.told:
                query = (
                    "INSERT INTO shots VALUES (?1, ?2, ?3, '') "
                    "ON CONFLICT (id, reading) DO UPDATE SET findings = ?3"
                )
                self.all(query, record.id, record.reading, findings_digest(record))

    def delete(self, record_id: str) -> None:
        with self.transaction():
            self._forget_name(record_id)
            failures = "SELECT ? || findings FROM shots WHERE id = ?"  # which name the file
            self.all(
                f"DELETE FROM comparisons WHERE key IN ({failures})", NOT_COMPARABLE, record_id
            )
            for table in ("slots", "records", "shots"):
                self.all(f"DELETE FROM {table} WHERE id = ?", record_id)
            self.all("DELETE FROM contents WHERE record = ?", record_id)
            self._next_revision()

    def behind(self, reading: str, after: int) -> list[str]:
        """Return the records that have changed `after` a revision, and since their rows did."""
        query = (
            "SELECT id FROM slots WHERE revision > ?2 AND NOT EXISTS (SELECT 1 FROM rows "
            "WHERE id = slots.id AND reading = ?1 AND revision >= slots.revision)"
        )
        return [at for (at,) in self.all(query, reading, after)]

    def outdate_rows(self, release: object) -> None:
        """Have every row made again, by this `release`."""
        with self.transaction():
            self.save_note("release", release)
            self.all("UPDATE slots SET revision = ?", self._next_revision())

    def unsettled(self, reading: str) -> list[str]:
        query = "SELECT id FROM rows WHERE reading = ? AND NOT settled"
        return [at for (at,) in self.all(query, reading)]

    @in_bulk()
    def table(
        self, columns: Collection[str] | None = None, reading: str = FIRST, *, after: int = 0
    ) -> Table:
        """Return the rows in order of name, or only those that changed `after` a revision."""
        query = (
            "SELECT name, id, revision, layout, texts, numbers FROM rows "
            "WHERE reading = ? AND revision > ? ORDER BY revision LIMIT ?"
        )
        found: dict[str, Any] = {}
        while block := self.all(query, reading, after, _ROWS_AT_ONCE):
            found.update((row[1], row) for row in block)
            after = block[-1][2]
        layouts, rows = dict(self.all("SELECT id, json FROM layouts")), sorted(found.values())
        packed = [(at, PackedRow(layouts[layout], *cells)) for _, at, _, layout, *cells in rows]
        return replace(Table.of(packed, columns), revisions=[row[2] for row in rows])

    def edits(self, key: str) -> list[Edit]:
        """Return a photograph's edits, the oldest first."""
        found = self.all("SELECT json FROM edits WHERE key = ? ORDER BY rowid", key)
        return sorted((self._parse_edit(text) for (text,) in found), key=lambda edit: edit.time)

    def last_values(self, finding: str) -> dict[str, Any]:
        """Return the JSON value of each record's latest edit of one kind, by the record's id."""
        query = "SELECT slots.id, json FROM edits JOIN slots USING (key) WHERE finding = ?"
        found = self.all(f"{query} ORDER BY edits.rowid", finding)
        return {at: json.loads(text).get("value") for at, text in dict(found).items()}

    def has_details(self) -> bool:
        return bool(self.one("SELECT 1 FROM shots LIMIT 1"))

    def add_edits(self, key: str, edits: Iterable[Edit], log: str = "") -> None:
        """Add edits that a `log` holds, or that are yet to be written to one."""
        for edit in edits:
            held = self.one("SELECT log FROM edits WHERE key = ? AND id = ?", key, edit.id)
            if held is None:
                self._keep_contents(_OF_EDITS, edit.images)
                text = json.dumps(edit_to_json(edit))
                self.put("edits", key, edit.id, log, edit.reading, edit.finding, text)
                self.all("UPDATE slots SET revision = ? WHERE key = ?", self._next_revision(), key)
            elif log and not held:
                self.all("UPDATE edits SET log = ? WHERE key = ? AND id = ?", log, key, edit.id)

    def unlogged(self) -> Iterator[tuple[str, Edit]]:
        found = self.all("SELECT key, json FROM edits WHERE log = '' ORDER BY rowid")
        return ((key, self._parse_edit(text)) for key, text in found)

    def earlier_edits(self) -> dict[str, list[Edit]]:
        """Return, by key, the edits of photographs that are not in the study now."""
        query = "SELECT DISTINCT key FROM edits WHERE key NOT IN (SELECT key FROM slots)"
        return {key: [edit.compact() for edit in self.edits(key)] for (key,) in self.all(query)}

    def readings(self) -> set[str]:
        return {name for (name,) in self.all("SELECT DISTINCT reading FROM edits")}

    def with_edits_of(self, finding: str) -> list[str]:
        """Return the ids of the records in which a person has ever given this finding."""
        query = "SELECT id FROM slots WHERE key IN (SELECT key FROM edits WHERE finding = ?)"
        return [at for (at,) in self.all(f"{query} ORDER BY name", finding)]

    def bookmarks(self) -> dict[str, Bookmark]:
        return {log: Bookmark(*rest) for log, *rest in self.all("SELECT * FROM bookmarks")}

    def save_bookmark(self, log: str, bookmark: Bookmark) -> None:
        self.put("bookmarks", log, *bookmark)

    def forget_log(self, log: str) -> None:
        """Keep the edits of a log that has gone, to be written again."""
        self.all("UPDATE edits SET log = '' WHERE log = ?", log)
        self.all("DELETE FROM bookmarks WHERE log = ?", log)

    def recipe(self, key: str) -> Recipe:
        if key not in self._recipes:
            text = self.one("SELECT json FROM recipes WHERE key = ?", key)
            self._recipes[key] = Recipe.from_dict(json.loads(text))
        return self._recipes[key]

    def recipe_keys(self) -> dict[str, str]:
        """Return each record's, by its id."""
        return dict(self.all("SELECT id, recipe FROM slots"))

    def models_in_use(self) -> set[str]:
        keys = self.all("SELECT DISTINCT recipe FROM slots")
        return {name for (key,) in keys for name in self.recipe(key).models}

    def old_names(self) -> dict[str, list[str]]:
        """Return, by id, the `NAME_COLUMNS` that renamed or removed records had in the tables."""
        found = self.all("SELECT name, json FROM notes WHERE name GLOB ?", f"{_WAS}*")
        return {name.removeprefix(_WAS): json.loads(text) for name, text in found}

    def hand_on_old_names(self, gone: str, heir: str) -> None:
        """Note that a record which has gone lives on as another."""
        self.all("UPDATE OR IGNORE notes SET name = ? WHERE name = ?", _WAS + heir, _WAS + gone)

    def wipe_old_names(self, record_ids: Collection[str]) -> None:
        """Write afresh the tables that hold names, since SQLite leaves scraps in pages in use.

        That spares the contents, which a VACUUM would write too, and which are twenty times larger.
        """
        with self.transaction():
            for record_id in record_ids:
                self.all("DELETE FROM notes WHERE name = ?", _WAS + record_id)
            for table in _WITH_NAMES:
                self.all(f"CREATE TEMP TABLE kept AS SELECT * FROM {table}")
                self.all(f"DELETE FROM {table}")
                self.all(f"INSERT INTO {table} SELECT * FROM kept")
                self.all("DROP TABLE kept")

    def _save_first(self, record: Record, revision: int) -> None:
        described, recipe = record_to_json(record, self.folder), record.recipe
        listed, local = describe_slot(record, described, self.folder)
        if old := self.one("SELECT listed FROM slots WHERE id = ?", record.id):
            was, now = json.loads(old), json.loads(listed)
            if any(was[name] != now[name] for name in ("file", "stem", "relative", "member")):
                self._forget_name(record.id)
            if was["key"] not in ("", record.key):
                self.all("DELETE FROM records WHERE id = ? AND reading != ?", record.id, FIRST)
            elif record.corrected:
                self._keep_models_answers(record.id)
        self.all(
            "INSERT OR IGNORE INTO recipes VALUES (?, ?)", recipe.key, json.dumps(recipe.to_dict())
        )
        self.put(
            "slots", record.id, _name(record.file), record.key, recipe.key, revision, listed, local
        )
        self.put("records", record.id, FIRST, json.dumps(described))

    def _save_found(self, record: Record) -> None:
        """Save only what a reading has of its own."""
        error = record.error if record["vessels"].value else ""
        bare = Record("", Origin(), record.recipe, record.findings, record.runs, error=error)
        described = record_to_json(bare, self.folder) | {"recipe": ""}
        self.put("records", record.id, record.reading, json.dumps(described))

    def _keep_models_answers(self, record_id: str) -> None:
        """Keep what was found before the first correction, so that other readings need no work."""
        query = "SELECT json FROM records WHERE id = ? AND reading = ?"
        if not self.one(query, record_id, MODEL):
            uncorrected = self._parse(record_id, self.one(query, record_id, FIRST))
            self._save_found(replace(uncorrected, reading=MODEL, error=""))

    def _forget_name(self, record_id: str) -> None:
        self.all("DELETE FROM rows WHERE id = ?", record_id)
        was = json.loads(self.one("SELECT listed FROM slots WHERE id = ?", record_id))
        names = [was["file"], was["stem"] + SUFFIXES["vessels"], was["relative"] or ""]
        self.all("INSERT OR IGNORE INTO notes VALUES (?, ?)", _WAS + record_id, json.dumps(names))

    def _keep_contents(self, owner: str, values: dict[str, Value]) -> None:
        for digest, value in values.items():
            if not self.one(
                "SELECT 1 FROM contents WHERE record = ? AND digest = ?", owner, digest
            ):
                self.put("contents", owner, digest, value.content)

    def _parse(self, record_id: str, text: str) -> Record:
        def recipe(key: str) -> Recipe:
            return self.recipe(key) if key else Recipe()

        fetch = partial(self._content, record_id)
        return replace(record_from_json(json.loads(text), self.folder, recipe, fetch), id=record_id)

    def _parse_edit(self, text: str) -> Edit:
        return edit_from_json(json.loads(text), partial(self._content, _OF_EDITS))

    def _content(self, owner: str, digest: str) -> Any:
        query = "SELECT content FROM contents WHERE record = ? AND digest = ?"
        return self.one(query, owner, digest)

    def _next_revision(self) -> int:
        revision = self.revision + 1
        self.save_note("revision", revision)
        return revision


def _name(file: str) -> bytes:
    return composed(file).encode("utf-8", "surrogatepass")
