"""What is said of the eye that is shown: its main numbers, its state and any remarks."""

import math
from typing import Any

from qtpy.QtWidgets import QSizePolicy

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.findings.record import UNSEEN
from retinal_vessels.plugin.controls.fields import Text
from retinal_vessels.plugin.controls.layout import column, fixed_lines
from retinal_vessels.plugin.controls.table import as_text
from retinal_vessels.plugin.layers.link import Link
from retinal_vessels.plugin.stage.stage import Part, Stage
from retinal_vessels.quality.grade import REJECT
from retinal_vessels.study.ranking import LENGTHS, MAIN_MEASURES

_EQUIVALENTS = ("avr", "crae", "crve")


class Headline(Part):
    """`panel` has the `numbers` on a line of their own, which nothing pushes out of view."""

    def __init__(self, stage: Stage) -> None:
        super().__init__(stage)
        self.numbers, self.facts, self.is_hidden = Text(), Text(), False
        self.numbers.native.setWordWrap(False)
        self.numbers.native.setStyleSheet("padding: 0; margin: 0")
        self.numbers.native.setFixedHeight(18)
        self.numbers.visible = not self.link.is_masked
        self.panel = column(self.numbers, fixed_lines(self.facts, 1 if self.link.is_masked else 2))
        self.panel.native.layout().setSpacing(0)
        self.panel.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)

    def follow(self) -> None:
        if (eye := self.stage.eye) is None or self.is_hidden:
            self.numbers.value = self.facts.value = ""
            return
        row, listing = eye.row(), self.link.browser.listing
        line = listing.line_of(eye.record.id)
        is_signed = row["review"] != UNSEEN and row["grader"]
        facts = [
            f"{line + 1} of {len(listing.order)}" if line >= 0 else "",
            f"{eye.laterality} eye" if eye.laterality else "",
            f"{row['review']} by {row['grader']}" if is_signed else row["review"],
            "refused" if eye.record.refusal else "",
            "corrected" if row["corrected"] else "",
        ]
        if self.link.is_masked:
            self.facts.value = ", ".join(filter(None, facts))
            return
        if line >= 0 and (unusual := listing.rows.unusual[listing.order[line]]):
            facts.append(f"outlier in {unusual}")
        quality = "" if eye.record.refusal else _quality(row)
        self.numbers.value = _numbers(row)
        self.facts.value = f"{', '.join(filter(None, facts))}\n{quality}".strip()


def _numbers(row: dict[str, Any]) -> str:
    """Return the AVR, CRAE and CRVE with their standard errors, or else what there is."""
    known = [name for name in _EQUIVALENTS if as_text(row.get(name))]
    known = known or [name for name in MAIN_MEASURES if as_text(row.get(name))][:2]
    texts = {name: f"{MAIN_MEASURES[name]} {_with_error(row, name)}" for name in known}
    if lengths := [name for name in known if name in LENGTHS]:
        texts[lengths[-1]] += f" {row['unit']}"
    return "  ".join(texts.values())


def _with_error(row: dict[str, Any], name: str) -> str:
    value, error = row[name], row.get(f"{name}_error")
    if not (as_text(error) and error):
        return f"{value:.3g}"
    decimals = max(0, -math.floor(math.log10(error)))  # as far as the error's first digit
    return f"{value:.{decimals}f}±{error:.{decimals}f}"


def _quality(row: dict[str, Any]) -> str:
    if not row.get("quality"):
        return ""
    # What holds back a usable photograph is no fault to act on. The list of eyes still has it.
    reasons = f": {row['quality_reasons']}" if row["quality"] == REJECT else ""
    return f"Quality {row['quality']} ({row['quality_score']:.2f}){reasons}"


def remarks(eye: Analysis, link: Link) -> tuple[str, str]:
    """Return the eye's id, and its warnings and note."""
    record = eye.record
    started = record["vessels"].value or record.error
    note = f"Note: {record.note}" if record.note else ""
    message = link.browser.unreadable.get(record.id) or (record.message if started else "")
    return record.id, link.error or f"{message} {note}".strip()
