"""Reading the records of release 0.2.0, which mix people's work with the models' answers.

They lie in its ``study.sqlite``, in its autosaves, and in projects of format 3.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from retinal_vessels.analysis.running import inputs_of, to_run_again
from retinal_vessels.errors import InputError
from retinal_vessels.findings.edits import REVIEW, TABLE, UNSEEN, Edit
from retinal_vessels.findings.recipe import Recipe
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.serial import Fetch, record_from_json
from retinal_vessels.findings.steps import EDITABLE_FILES, FINDINGS, STEPS, SUFFIXES
from retinal_vessels.findings.values import JSON, Value, digest_of
from retinal_vessels.legacy.earlier import (
    Earlier,
    chosen,
    sealed,
    with_outputs,
    with_settings_as_drafts,
)


def read_store(path: Path, folder: Path) -> Earlier:
    """Read an SQLite file whose paths start from `folder`."""

    def records() -> Iterator[tuple[str, Fetch]]:
        with _opened(path) as db:
            for record_id, text in db.execute("SELECT id, json FROM records ORDER BY name"):
                query = "SELECT digest, content FROM contents WHERE record = ?"
                yield json.loads(text), dict(db.execute(query, [record_id])).__getitem__

    with _opened(path) as db:
        recipes = {key: json.loads(text) for key, text in db.execute("SELECT * FROM recipes")}
        notes = {name: json.loads(text) for name, text in db.execute("SELECT * FROM notes")}
        models = dict(db.execute("SELECT * FROM models"))
    kept = {name: notes[name] for name in ("recipe", "training", "unsaved") if name in notes}
    kept["own tables"] = [notes.get("tables", {}).get("digest")]
    return read_records(records(), recipes, str(folder), Earlier(models=models, notes=kept))


def read_records(
    saved: Iterable[tuple[Any, Fetch]], recipes: Mapping[str, Any], folder: str, earlier: Earlier
) -> Earlier:
    """Take each record's JSON, with a function that gives its contents."""
    parsed = {
        key: Recipe.from_dict({**old, "measure": old["measure"] and chosen(old["measure"])})
        for key, old in recipes.items()
    }

    def records() -> Iterator[Record]:
        for old, fetch in saved:
            for digest in sorted({*old["shelved"], *old["shelved_verdicts"]}):
                earlier.edits.setdefault(digest[:32], []).extend(_shelved(old, digest, fetch))
            record = record_from_json(_todays(old), folder, parsed.__getitem__, fetch)
            record = _with_work(with_settings_as_drafts(record, earlier.models), old, fetch)
            yield _with_runs_kept(_with_true_digests(record, folder)).compact()

    return replace(earlier, records=sealed(records()))


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?nolock=1&mode=rw", uri=True)) as db:
            yield db
    except sqlite3.DatabaseError:
        raise InputError(f"{path} is damaged. Restore it from a backup.") from None


def _todays(old: dict[str, Any]) -> dict[str, Any]:
    findings = {
        name: [predicted, maker, reason]
        for name, (predicted, _, maker, reason) in old["findings"].items()
    }
    replaces_work = bool(old["shelved"] or old["shelved_verdicts"])
    return {**old, "findings": findings, "key": "", "drafts": [], "replaces_work": replaces_work}


def _value(name: str, digest: str, *, fetch: Fetch) -> Value:
    return Value(FINDINGS[name].codec, digest, fetch(digest))


def _with_work(record: Record, old: dict[str, Any], fetch: Fetch) -> Record:
    value, imported = partial(_value, fetch=fetch), old["imported"]
    basis = old["findings"].get("kinds_basis", [None])[0]
    for name, (_, digest, _, _) in old["findings"].items():
        if digest:
            record = record.edited(
                name,
                value(name, digest),
                source=TABLE if imported.get(name) == digest else "",
                basis=value("vessels", basis) if name == "kinds" and basis else None,
            )
    masks = (record[name].predicted for name in EDITABLE_FILES if record.stem)
    from_tables = (digest for name, digest in imported.items() if name in FINDINGS)
    outputs = [*(mask.digest for mask in masks if mask), *from_tables]
    return with_outputs(_with_verdict(record, old), outputs)


def _with_verdict(record: Record, old: Mapping[str, str]) -> Record:
    if old["review"] == UNSEEN and not old["note"]:
        return record
    verdict = {"state": old["review"], "note": old["note"], "mask": old["accepted_mask"]}
    return record.edited(REVIEW, Value.of(JSON, verdict))


def _shelved(old: dict[str, Any], photograph: str, fetch: Fetch) -> list[Edit]:
    record = Record("")
    for name, digest in old["shelved"].get(photograph, {}).items():
        record = record.edited(name, _value(name, digest, fetch=fetch), basis=None)
    if verdict := old["shelved_verdicts"].get(photograph):
        record = _with_verdict(record, verdict)
    return [edit.sealed() for edit in record.edits]


def _with_true_digests(record: Record, folder: str) -> Record:
    """The large files that came from 0.1.0 were known by a digest of their stamp alone."""
    files = dict(record.files)
    for name, file in record.files.items():
        path = Path(folder, record.stem + SUFFIXES[name])
        if file.digest == digest_of(file.stamp.encode()) and path.exists():
            files[name] = file._replace(digest=digest_of(path.read_bytes()))
    return replace(record, files=files)


def _with_runs_kept(record: Record) -> Record:
    """Keep the numbers until they are measured again, whatever a step has come to read since."""
    runs = {
        name: run._replace(inputs=inputs_of(STEPS[name], record)) if STEPS[name].describes else run
        for name, run in record.runs.items()
        if name in STEPS
    }
    record = replace(record, runs=runs)
    if record["preview"].value and not record["preview"].maker:  # 0.1.0's, with any burnt-in name
        return to_run_again(record.with_finding("preview", predicted=None), ["overlay"])
    return record
