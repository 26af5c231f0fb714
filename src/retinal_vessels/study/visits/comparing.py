"""The step of a study that compares each eye's photographs, and marks the mix-ups."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.analysis.row import findings_digest
from retinal_vessels.errors import InputError
from retinal_vessels.findings.record import EXCLUDED, REJECTED, Record
from retinal_vessels.study.jobs.job import message_of
from retinal_vessels.study.jobs.runner import DIED, Runner
from retinal_vessels.study.storage.ledger import Ledger
from retinal_vessels.study.storage.store import NOT_COMPARABLE
from retinal_vessels.study.visits.changes import Comparisons, Pair, Row, comparisons_of
from retinal_vessels.study.visits.eyes import Eye, Shot, gather
from retinal_vessels.threads import limited_threads

_TEXTS = ("file", "person", "eye", "laterality", "visit", "date", "status", "review", "message")
_PAIRS_IN_A_JOB = 8  # which share the reading and measuring of their reference
_FEW_PAIRS = 6  # that take less time than starting workers does
_MOST_ROUNDS = 8  # each further reference takes one, and so does each that cannot be read
Job = tuple[Pair, ...]


def known_comparisons(ledger: Ledger) -> list[Comparisons]:
    """Return what the index knows of each eye, and let the rows say which are mix-ups."""
    known = {}
    if ledger.store.has_details():
        ledger.catch_up()
        known = {key: json.loads(row) for key, row in ledger.store.all("SELECT * FROM comparisons")}
    found = [comparisons_of(eye, known) for eye in eyes_of(ledger, known)]
    _mark_mix_ups(ledger, found)
    return found


def compare_visits(runner: Runner) -> None:
    """Run the comparisons that are stale, and try again those that failed."""
    runner.ledger.store.all("DELETE FROM comparisons WHERE key LIKE ?", f"{NOT_COMPARABLE}%")
    for _ in range(_MOST_ROUNDS):
        pairs = {pair.key: pair for eye in known_comparisons(runner.ledger) for pair in eye.wanted}
        if not pairs:
            return
        _run(runner, list(pairs.values()))


def eyes_of(ledger: Ledger, known: Mapping[str, Row]) -> list[Eye]:
    """Return the study's eyes, from its index alone."""
    if not ledger.store.has_details():
        return []
    table = ledger.store.table([*_TEXTS, "quality_score"], ledger.reading)
    query = "SELECT id, findings FROM shots WHERE reading = ?"
    digests, shots = dict(ledger.store.all(query, ledger.reading)), []
    qualities = np.nan_to_num(table.numbers("quality_score")).tolist()
    for at, quality, *texts in zip(table.ids, qualities, *map(table.texts, _TEXTS), strict=True):
        file, person, side, laterality, visit, date, status, review, message = texts
        findings = digests.get(at, "")
        reasons = {
            "it is excluded": review == EXCLUDED,
            "it could not be analysed": status != "ok",
            "it is rejected for its quality": REJECTED in message,
            "it is not measured yet: run segment with --measure": not findings,
        }
        failure = known.get(NOT_COMPARABLE + findings, {}).get("reason", "")
        unusable = next((reason for reason, holds in reasons.items() if holds), failure)
        shots.append(
            Shot(at, file, person, side, laterality, visit, date, quality, findings, unusable)
        )
    return gather(shots)


def compare_records(pairs: Job, records: list[Record], threads: int) -> dict[str, Row]:
    """Return the rows to be saved, by their keys. `records` are the reference, and each second."""
    from retinal_vessels.change.api import compare

    rows: dict[str, Row] = {}
    with limited_threads(threads), _noting_failure(pairs[0].first, rows):
        reference = _with_photograph(records[0])
        for pair, record in zip(pairs, records[1:], strict=True):
            with _noting_failure(pair.second, rows):
                rows[pair.key] = compare(reference, _with_photograph(record)).row()
    return rows


@contextmanager
def _noting_failure(shot: Shot, rows: dict[str, Row]) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # noqa: BLE001 (it must cost this photograph only)
        rows[NOT_COMPARABLE + shot.findings] = {"reason": message_of(error)}


def _with_photograph(record: Record) -> Analysis:
    """Read a record's photograph now, which says if its file has gone or holds another."""
    eye = Analysis(record, record.origin.photograph() if record.origin.is_present else None)
    assert eye.photograph.pixels.size
    return eye


def _run(runner: Runner, pairs: list[Pair]) -> None:
    ledger, by_reference = runner.ledger, defaultdict(list)
    for pair in pairs:
        by_reference[pair.first].append(pair)
    jobs = [
        tuple(own[start : start + _PAIRS_IN_A_JOB])
        for own in by_reference.values()
        for start in range(0, len(own), _PAIRS_IN_A_JOB)
    ]

    def job_of(job: Job, threads: int) -> Callable[[], dict[str, Row]]:
        shots = [job[0].first, *(pair.second for pair in job)]
        with suppress(InputError):  # one has been removed meanwhile
            records = [replace(ledger.record(shot.id), edits=()) for shot in shots]
            if [shot.findings for shot in shots] == list(map(findings_digest, records)):
                return partial(compare_records, job, records, threads)
        return dict  # the next round knows what they are now

    def keep(job: Job, rows: dict[str, Row] | None) -> None:
        if rows is None:
            rows = {NOT_COMPARABLE + pair.second.findings: {"reason": DIED} for pair in job}
        with ledger.store.transaction():
            for key, row in rows.items():
                ledger.store.put("comparisons", key, json.dumps(row))

    runner.run_jobs(jobs, job_of, keep, "eyes compared", here=len(pairs) <= _FEW_PAIRS)


def _mark_mix_ups(ledger: Ledger, found: list[Comparisons]) -> None:
    """An eye that is still to be compared keeps the marks that it has."""
    query = "SELECT id, mix_up FROM shots WHERE reading = ? AND mix_up != ''"
    before, after = dict(ledger.store.all(query, ledger.reading)), {}
    for one in found:
        for shot in one.eye.shots:
            kept = before.get(shot.id) if one.wanted else None
            if message := one.mix_ups.get(shot.file, kept):
                after[shot.id] = message
    changed = [at for at in before | after if before.get(at) != after.get(at)]
    if not changed:
        return
    with ledger.store.transaction():
        for at in changed:
            query = "UPDATE shots SET mix_up = ? WHERE id = ? AND reading = ?"
            ledger.store.all(query, after.get(at, ""), at, ledger.reading)
        ledger.change(changed, always=True, files=False)
