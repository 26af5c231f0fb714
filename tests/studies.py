"""Small helpers for the tests of studies."""

import csv
import sys
from contextlib import contextmanager

from retinal_vessels.networks.runtime import Network

MODULE = [sys.executable, "-m", "retinal_vessels"]
_run_network, _answers = Network.run, {}


def rows(folder, name="results.csv"):
    with (folder / name).open(encoding="utf-8-sig", newline="") as stream:
        return {row["file"]: row for row in csv.DictReader(stream)}


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*_vessels.png")}


@contextmanager
def no_network(monkeypatch):
    """Fail if a network runs in this process."""
    runs = []
    with monkeypatch.context() as patch:
        patch.setattr(Network, "run", lambda *arguments: runs.append(arguments))
        yield
    assert not runs


def _run_once(network, inputs, outputs):
    key = network.graph, *outputs, *((a.shape, hash(a.tobytes())) for a in inputs.values())
    if key not in _answers:
        _answers[key] = _run_network(network, inputs, outputs)
    return [answer.copy() for answer in _answers[key]]


def in_process(monkeypatch):
    """Run a batch's jobs here, which is quicker for small photographs than starting workers.

    The tests draw the same few eyes, so each network's answer to an input is kept.
    """
    monkeypatch.setattr(Network, "run", _run_once)

    def run(items, task, workers, threads):
        yield from ((item, task(item)()) for item in items)

    monkeypatch.setattr("retinal_vessels.study.jobs.runner.run_locally", run)


def mentions(folder, word):
    """Return the files of a folder that have a word in their path or among their bytes."""
    return [
        path
        for path in folder.rglob("*")
        if word in str(path.relative_to(folder))
        or (path.is_file() and word.encode() in path.read_bytes())
    ]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
