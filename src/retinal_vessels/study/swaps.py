"""Letting people's work follow a photograph to the file that holds it now, as after a swap."""

from dataclasses import replace

from retinal_vessels.analysis.corrections import without_photograph
from retinal_vessels.findings.record import UNSEEN, Record
from retinal_vessels.study.store import Store


def with_moved_work(store: Store, last_digest: str, record: Record) -> Record:
    """Return a record whose file holds another photograph, with the work done on that elsewhere.

    Call this within a transaction. The files of a swap are noticed in either order, so the other
    record may have shelved its work already, or may still be about to.
    """
    digest = record.origin.digest
    for other in _others(store, record, last_digest):
        work_there = _shelf(without_photograph(other), last_digest)
        if other.origin.digest == last_digest and work_there == _shelf(record, last_digest):
            record = _without_shelf(record, last_digest)
    for other in _others(store, record, digest):
        if record.corrections or record.review != UNSEEN:
            break
        if any(_shelf(other, digest)):
            record = _with_work(record, other)
            store.save(_without_shelf(other, digest))
        elif other.origin.digest == digest and _file_has_changed(other):
            record = _with_work(record, without_photograph(other))
    return record


def _others(store: Store, record: Record, digest: str) -> list[Record]:
    return [other for other in store.records_naming(digest) if other.id != record.id]


def _file_has_changed(record: Record) -> bool:
    place = record.origin.place
    return place is not None and not record.origin.holds(place.source)


def _shelf(record: Record, digest: str) -> tuple[object, object]:
    return record.shelved.get(digest), record.shelved_verdicts.get(digest)


def _without_shelf(record: Record, digest: str) -> Record:
    shelved = {key: work for key, work in record.shelved.items() if key != digest}
    verdicts = {key: work for key, work in record.shelved_verdicts.items() if key != digest}
    return replace(record, shelved=shelved, shelved_verdicts=verdicts)


def _with_work(record: Record, source: Record) -> Record:
    digest = record.origin.digest
    for name, value in source.shelved.get(digest, {}).items():
        record = record.with_finding(name, correction=value.compact())
    return replace(record, **source.shelved_verdicts.get(digest, {}))
