"""Writing a long CSV file again, in which few rows have changed.

Turning 50,000 rows into text takes ten seconds, and copying their text a tenth of one.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import accumulate, pairwise
from pathlib import Path
from typing import IO

from retinal_vessels.findings.values import digest_of
from retinal_vessels.io.files import atomic_write, file_stamp
from retinal_vessels.study.database import Database

_ROWS_AT_ONCE, _BUFFER = 200, 2**19


@contextmanager
def rewriting(
    path: Path,
    notes: Database,
    header: bytes,
    revisions: Sequence[int],
    common: str,
    texts_of: Callable[[list[int]], list[bytes]],
) -> Iterator[str]:
    """Write the `header`, and for each row the text that `texts_of` gives for its position.

    A row keeps its text in the file if its revision is the same, as is what all have in `common`.
    This yields the digest of the new file, which replaces the old one when the block ends.
    """
    last, digest = notes.note(f"lines of {path.name}") or {}, hashlib.sha256(header)
    signature = digest_of(header + common.encode("utf-8", "backslashreplace"))
    spans = {}
    if (last.get("signature"), last.get("stamp")) == (signature, file_stamp(path)):
        spans = dict(zip(last["revisions"], pairwise(last["starts"]), strict=True))
    lengths: list[int] = []
    with atomic_write(path) as stream:
        stream.write(header)
        with path.open("rb", _BUFFER) if spans else BytesIO() as old:
            for start in range(0, len(revisions), _ROWS_AT_ONCE):
                block = [spans.get(one) for one in revisions[start : start + _ROWS_AT_ONCE]]
                new = iter(texts_of([start + n for n, span in enumerate(block) if not span]))
                texts = [_read(old, *span) if span else next(new) for span in block]
                lengths += map(len, texts)
                text = b"".join(texts)
                stream.write(text)
                digest.update(text)
        yield digest.hexdigest()
    starts = list(accumulate(lengths, initial=len(header)))
    saved = {"signature": signature, "stamp": file_stamp(path), "revisions": list(revisions)}
    notes.save_note(f"lines of {path.name}", saved | {"starts": starts})


def _read(stream: IO[bytes], begin: int, end: int) -> bytes:
    stream.seek(begin)
    return stream.read(end - begin)
