"""The Accept and export widget."""

import time
import uuid
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QApplication

from retinal_vessels.painting.exports import export_entries
from retinal_vessels.painting.scripts import write_script
from retinal_vessels.painting.storage import PROJECT_SUFFIX
from retinal_vessels.plugin.autosave import data_folder
from retinal_vessels.plugin.controls import ask_path, row
from retinal_vessels.plugin.stage import Stage


class ExportWidget(Stage):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.accept_button = self.button(
            "Accept",
            "Make the result the final mask, which you can edit and nothing overwrites.",
            self.accept,
            self._has_vessels,
            lambda: "There is a final mask. Withdraw it first." if self._has_final() else "",
        )
        self.withdraw_button = self.button(
            "Withdraw",
            "Stop using the final mask. Its layer stays open.",
            self.withdraw,
            lambda: "" if self._has_final() else "This photograph has no final mask.",
        )
        self.export_button = self.button(
            "Export…",
            "Write this result and every final mask to a folder. No file is replaced.",
            self._ask,
            self._has_something,
        )
        self.script_button = self.button(
            "Copy as script",
            "Copy Python that gives this result.",
            self.copy_script,
            self.has_result,
        )
        self.lay_out(
            row(self.accept_button, self.withdraw_button),
            row(self.export_button, self.script_button),
        )

    def accept(self) -> None:
        target, _ = self.workspace.current()
        layer = target.find("final mask")
        if layer is None:
            layer = target.put("final mask", target.read(target.find("vessels")) > 0)
        else:  # another plane of a stack has made the layer
            target.read(layer)[:] = target.read(target.find("vessels")) > 0
            layer.refresh()
        self.workspace.sync()
        self.viewer.layers.selection.active = layer
        self.job.say("Accepted. Edit the final mask with napari's brush. Strokes do not change it.")

    def withdraw(self) -> None:
        target, entry = self.workspace.current()
        kept = np.array(entry.final)
        final, vessels = target.find("final mask"), target.find("vessels")
        if vessels is not None and target.is_edited(vessels):
            if target.lacks_final:  # the corrected vessels are the final mask
                target.remove("vessels")
            else:
                target.set_aside(vessels)
        if final is not None and target.plane is not None:
            target.read(final)[:] = 0
            final.refresh()
        else:
            target.remove("final mask")
        target.set_aside(target.put("withdrawn mask", kept))
        _, entry = self.workspace.current()
        self.workspace.update(
            entries=self.workspace.project.with_drawings(entry, final=None).entries
        )

    def export(self, folder: Path) -> None:
        entry = self.workspace.current()[1] if self.workspace.target else None
        shown = None if self.has_result() else self.workspace.shown
        results = {entry: shown.result} if entry and shown else {}
        entries = self.workspace.project.entries
        finals = sum(bool(entry.final) for entry in entries)
        left = sum(bool(e.strokes) and not e.final and e not in results for e in entries)
        advice = f" Left out: {left} painted but not accepted." if left else ""
        self.job.start(
            lambda progress: export_entries(entries, results, folder, progress),
            lambda n: self.job.say(f"Exported {n} to {folder}, {finals} from final masks.{advice}"),
        )

    def copy_script(self) -> None:
        _, entry = self.workspace.current()
        project, shown = self.workspace.project, self.workspace.shown
        assert shown is not None
        options = {name: shown.result.provenance[name] for name in ("threshold", "best")}
        name = f"{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:8]}{PROJECT_SUFFIX}"

        def finish(script: str) -> None:
            QApplication.clipboard().setText(script)
            self.job.say("The script is on the clipboard.")

        self.job.start(
            lambda _: write_script(
                project, entry, shown.model, options, data_folder("scripts") / name
            ),
            finish,
        )

    def _ask(self) -> None:
        if folder := ask_path("Export to", "folder"):
            self.export(folder)

    def _has_final(self) -> bool:
        entry = self.workspace.bound_entry(self.workspace.target)
        return bool(entry and entry.final)

    def _has_vessels(self) -> str:
        target = self.workspace.target
        return (
            "" if target and target.find("vessels") is not None else "Segment a photograph first."
        )

    def _has_something(self) -> str:
        return "" if any(e.final for e in self.workspace.project.entries) else self.has_result()
