"""Python that repeats a result shown in the viewer."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from retinal_vessels.study.projects.file import save_project
from retinal_vessels.study.projects.project import Entry, Project
from retinal_vessels.vessels.features.choice import Features
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.registry import BUILT_IN, DEFAULT_PRESET, METHODS, load_model


def write_script(
    project: Project, entry: Entry, model: Model[Any], options: dict[str, Any], snapshot: Path
) -> str:
    """Return a script that sets ``result``. What no file holds yet is saved in `snapshot`."""
    record = entry.eye.record
    file = record.origin.place.source if record.origin.place else None
    lines = ["import retinal_vessels as rv", ""]
    if isinstance(features := getattr(model.settings, "features", None), Features):
        bank = _arguments(vars(features.bank))
        lines += [
            f"bank = rv.GaborBank({bank})",
            f"features = rv.Features(channel={features.channel!r}, "
            f"contrast={features.contrast!r}, bank=bank)",
        ]
    untrained = _without_a_file(model)
    if untrained and isinstance(file, Path) and not record["fov"].correction:
        lines += [
            f"settings = rv.PhotographSettings({_arguments(vars(record.recipe.settings))})",
            f"photograph = rv.Photograph({str(file)!r}, settings=settings)",
        ]
    else:
        others = (other for other in project.entries if other.eye.record.id != record.id)
        save_project(replace(project, entries=(entry, *others), model=model), snapshot)
        lines += [
            f"project = rv.load_project({str(snapshot)!r})",
            "photograph = project.entries[0].photograph",
        ]
    if untrained:
        lines.append(f"model = {untrained}")
    elif model.is_for_one_photograph:
        lines.append("model = project.model  # it also learnt from image layers")
    else:
        again = _arguments(_changes(model))
        lines += [
            "model = project.model",
            f"# To learn afresh: model = rv.train(project.examples(), {model.method!r}, {again})",
        ]
    return "\n".join([*lines, f"result = rv.segment(photograph, model, {_arguments(options)})", ""])


def _without_a_file(model: Model[Any]) -> str:
    """Return the code for a model that is built in, or only has other settings. Else nothing."""
    for name in BUILT_IN:
        if load_model(name).fingerprint == model.fingerprint:
            return repr(name)
    changes = _changes(model)
    if model.method == "fcm" and load_model("fcm", **changes).fingerprint == model.fingerprint:
        return f"rv.load_model('fcm', {_arguments(changes)})"
    return ""


def _changes(model: Model[Any]) -> dict[str, Any]:
    usual = vars(METHODS[model.method].preset(DEFAULT_PRESET))
    return {name: value for name, value in vars(model.settings).items() if value != usual[name]}


def _arguments(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}=features" if isinstance(value, Features) else f"{name}={value!r}"
        for name, value in values.items()
    )
