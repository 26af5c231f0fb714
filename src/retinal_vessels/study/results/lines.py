"""Writing a long CSV file again, in which few rows have changed.

Turning 50,000 rows into text takes ten seconds, and copying their text a tenth of one.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import accumulate, count
from pathlib import Path

from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import file_stamp
from retinal_vessels.study.storage.database import Database

_ROWS_AT_ONCE = 200


@contextmanager
def rewriting(
    path: Path,
    notes: Database,
    header: bytes,
    revisions: Sequence[int],
    common: str,
    texts_of: Callable[[list[int]], list[bytes]],
) -> Iterator[Iterator[bytes]]:
    """Yield the parts of a file that is to replace `path`. Write them all within the block.

    They are the `header`, and for each row the text that `texts_of` gives for its position. A row
    keeps its text in the file if its revision is the same, as is what all rows have in `common`.
    """
    last = notes.note(name := f"lines of {path.name}") or {}
    signature = digest_of(header + common.encode("utf-8", "backslashreplace"))
    is_whole = (last.get("signature"), last.get("stamp")) == (signature, file_stamp(path))
    lengths: list[int] = []

    def parts() -> Iterator[bytes]:
        yield header
        places = dict(zip(last["revisions"], count())) if is_whole else {}
        starts = list(accumulate(last["lengths"], initial=len(header))) if is_whole else []
        with path.open("rb") if is_whole else BytesIO() as old:
            for first in range(0, len(revisions), _ROWS_AT_ONCE):
                block = [places.get(one, -1) for one in revisions[first : first + _ROWS_AT_ONCE]]
                new = iter(texts_of([first + n for n, place in enumerate(block) if place < 0]))
                for begin, end in _runs(block):
                    if begin < 0:
                        yield (text := next(new))
                        lengths.append(len(text))
                    else:
                        old.seek(starts[begin])
                        yield old.read(starts[end] - starts[begin])
                        lengths.extend(last["lengths"][begin:end])

    yield parts()
    made = {"signature": signature, "stamp": file_stamp(path)}
    notes.save_note(name, made | {"revisions": list(revisions), "lengths": lengths})


def _runs(places: list[int]) -> list[list[int]]:
    """Join places that follow each other into ranges. Each -1 stays alone."""
    runs: list[list[int]] = []
    for place in places:
        if runs and place > 0 and runs[-1][1] == place:
            runs[-1][1] += 1
        else:
            runs.append([place, place + 1])
    return runs
