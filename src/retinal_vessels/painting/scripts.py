"""Python that repeats a result shown in the viewer."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.methods.model import Model
from retinal_vessels.methods.registry import BUILT_IN, load_model
from retinal_vessels.painting.project import Entry, Project
from retinal_vessels.painting.storage import save_project


def write_script(
    project: Project, entry: Entry, model: Model[Any], options: dict[str, Any], snapshot: Path
) -> str:
    """Return a script that sets ``result``. What no file holds yet is saved in `snapshot`."""
    built_in = (name for name in BUILT_IN if load_model(name).fingerprint == model.fingerprint)
    name, file = next(built_in, None), entry.case.image_file if entry.case else None
    lines = ["import retinal_vessels as rv", ""]
    if name and isinstance(file, Path) and not entry.fov:
        settings = ", ".join(f"{key}={value!r}" for key, value in vars(project.settings).items())
        lines += [
            f"settings = rv.PhotographSettings({settings})",
            f"photograph = rv.Photograph({str(file)!r}, settings=settings)",
            f"model = {name!r}",
        ]
    else:
        entries = tuple(other for other in project.entries if other is entry or other.strokes)
        save_project(replace(project, entries=entries, model=model), snapshot)
        lines += [
            f"project = rv.load_project({str(snapshot)!r})",
            f"photograph = project.entries[{entries.index(entry)}].photograph",
            "model = project.model  # project.train() learns afresh from the strokes",
        ]
    arguments = "".join(f", {key}={value!r}" for key, value in options.items())
    return "\n".join([*lines, f"result = rv.segment(photograph, model{arguments})", ""])
