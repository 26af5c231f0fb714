"""A photograph's edits as a table."""

from typing import TYPE_CHECKING, Any

from retinal_vessels.findings.edits import FIRST, OUTPUTS, REVIEW, SHARED, Edit, standing
from retinal_vessels.findings.record import Record
from retinal_vessels.findings.values import JSON

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("time", "grader", "reading", "finding", "value", "source", "counts")


def history_of(record: Record) -> "pd.DataFrame":
    """Return a row for each edit, the oldest first. Only the first reading sees the others'."""
    import pandas as pd

    edits = [
        edit
        for edit in record.edits
        if edit.id and edit.finding != OUTPUTS
        if record.reading in (FIRST, edit.reading) or edit.reading == SHARED
    ]
    counting = {
        rivals[0].id
        for reading in {edit.reading for edit in edits}
        for rivals in standing(edits, reading).values()
    }
    rows = [
        (
            edit.time or None,
            edit.grader,
            edit.reading,
            edit.finding,
            _shown(edit),
            "undo" if edit.undoes else edit.source,
            edit.id in counting,
        )
        for edit in edits
    ]
    frame = pd.DataFrame(rows, columns=_COLUMNS)
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True, format="ISO8601"))


def _shown(edit: Edit) -> Any:
    if edit.value and edit.value.codec != JSON:
        return f"image {edit.value.digest[:8]}"
    if edit.value and edit.finding == REVIEW:
        return ": ".join(filter(None, (edit.get()["state"], edit.get()["note"])))
    return edit.get()
