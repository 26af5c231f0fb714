"""The steps of the analysis, in their order. Each says what it needs and gives."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from retinal_vessels.analysis.eye import MEASURED_FROM, Analysis
from retinal_vessels.analysis.models import shipped_fingerprint
from retinal_vessels.analysis.overlay import draw_anatomy, overlay, preview
from retinal_vessels.anatomy.landmarks import api as landmarks
from retinal_vessels.measurement.scale import require_possible
from retinal_vessels.measurement.settings import ALGORITHM_VERSION, MeasureSettings
from retinal_vessels.quality import api as quality
from retinal_vessels.quality.found import Found
from retinal_vessels.vessels.api import segment
from retinal_vessels.vessels.segmentation import Segmentation

_SCENE = "photograph/scene.onnx"  # gives the scale too, at which each later network works


class Remark(NamedTuple):
    """Stands for a finding that is not in the picture, or for a `value` with a caveat."""

    reason: str
    value: Any = None


@dataclass(frozen=True)
class Step:
    """A function from an eye, and perhaps a model, to the findings that it `gives`, by name.

    Attributes
    ----------
    version
        Raise it whenever the same inputs would give other findings.
    needs, settings, model
        The findings and the fields of the recipe that it reads. `model` is the field for that.
    fitted
        The package's own fitted files that it uses, apart from its `model`.
    measuring
        It runs only if the recipe measures.
    describes
        Its findings only describe what it needs, so they go as soon as that changes.
    without_photograph
        It can run when the photograph has gone.
    """

    find: Callable[[Analysis, Any], dict[str, Any]]
    gives: tuple[str, ...]
    needs: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    model: str = ""
    fitted: tuple[str, ...] = ()
    version: int = 1
    measuring: bool = False
    describes: bool = False
    without_photograph: bool = False

    @property
    def fingerprint(self) -> str:
        """Changes with the `fitted` files, which makes the step stale as a new `version` does."""
        return " ".join(map(shipped_fingerprint, self.fitted))


def vessel_findings(result: Segmentation) -> dict[str, Any]:
    remarks = {"problem": result.problem, "doubt": result.doubt}
    return {"vessels": result.mask, "probability": result.probability, "remarks": remarks}


def _find_fov(eye: Analysis, _: None) -> dict[str, Any]:
    assert eye.original
    return {"fov": eye.original.fov}


def _find_vessels(eye: Analysis, model: Any) -> dict[str, Any]:
    recipe = eye.record.recipe
    result = segment(
        eye.photograph, model, threshold=recipe.threshold, best=recipe.best, warn=False
    )
    return vessel_findings(result)


def _find_share(eye: Analysis, _: None) -> dict[str, Any]:
    share = np.count_nonzero(eye.get("vessels") & eye.fov) / np.count_nonzero(eye.fov)
    return {"vessel_share": round(float(share), 5)}


def _find_scale(eye: Analysis, _: None) -> dict[str, Any]:
    photograph = eye.photograph
    return {"scale": [photograph.diameter, round(photograph.scene.diameter)]}


def found_in(eye: Analysis) -> Found:
    record = eye.record
    measured = eye.measure() if record["measurements"].value else None
    vessels = eye.get("vessels") if record["vessels"].value else np.zeros_like(eye.fov)
    photograph, (diameter, estimate) = eye.photograph, eye.get("scale")
    photograph.recall_diameter(diameter)
    return Found(photograph, vessels, estimate, measured, eye.fovea, tuple(record.corrected))


def _grade(eye: Analysis, _: None) -> dict[str, Any]:
    return {"quality": asdict(quality.grade_eye(found_in(eye)))}


def _find_landmarks(eye: Analysis, model: Any) -> dict[str, Any]:
    found = landmarks.find_landmarks(eye.photograph, model)
    return {
        "disc": list(found.disc) if found.disc else Remark(found.disc_reason),
        "disc_outline": found.disc_mask,
        "fovea": list(found.fovea) if found.fovea else Remark(found.fovea_reason),
        "laterality": found.laterality or None,
    }


def _find_artery_map(eye: Analysis, model: Any) -> dict[str, Any]:
    from retinal_vessels.anatomy.kinds.api import artery_map

    found = artery_map(eye.photograph, model)
    return {"artery_map": Remark(found.reason) if found.values is None else found.values}


def _find_kinds(eye: Analysis, _: None) -> dict[str, Any]:
    from retinal_vessels.anatomy.kinds.api import label_kinds

    if (values := eye.get("artery_map")) is None:
        return {"kinds": Remark(eye.record["artery_map"].reason)}
    return {"kinds": label_kinds(values, eye.get("vessels"), eye.segments())}


def _measure(eye: Analysis, _: None) -> dict[str, Any]:
    from retinal_vessels.measurement.tables import trunk_rows

    measured = eye.measure()
    require_possible(eye.record.recipe.measure or MeasureSettings(), measured.pixel_summary)
    gone = "The photograph has gone, so the calibres are those of the mask."
    points = measured.tree.lines.points
    lines = (points[trunk.points][::2] for trunk in measured.candidates if trunk.used)
    return {
        "measurements": Remark("" if eye.original else gone, measured.row()),
        "trunks": trunk_rows(measured.candidates),
        "equivalents": [line.round(1).tolist() for line in lines if len(line) > 1],
    }


def _draw(eye: Analysis, _: None) -> dict[str, Any]:
    picture = overlay(eye.photograph.pixels, eye.get("vessels"), eye.fov, eye.known_kinds())
    draw_anatomy(picture, eye.disc, eye.fovea, eye.get("equivalents") or [])
    return {"overlay": picture, "preview": preview(picture, eye.fov)}


STEPS: dict[str, Step] = {
    "fov": Step(_find_fov, ("fov",), fitted=(_SCENE,), version=3),
    "vessels": Step(
        _find_vessels,
        ("vessels", "probability", "remarks"),
        needs=("fov",),
        settings=("threshold", "best", "settings"),
        model="model",
        fitted=(_SCENE,),
        version=2,
    ),
    "scale": Step(_find_scale, ("scale",), ("fov",), ("settings",), fitted=(_SCENE,)),
    "share": Step(
        _find_share,
        ("vessel_share",),
        needs=("fov", "vessels"),
        describes=True,
        without_photograph=True,
    ),
    "landmarks": Step(
        _find_landmarks,
        ("disc", "disc_outline", "fovea", "laterality"),
        needs=("fov",),
        settings=("settings",),
        model="disc_model",
        version=landmarks.ALGORITHM_VERSION,
        measuring=True,
    ),
    "artery_map": Step(
        _find_artery_map,
        ("artery_map",),
        needs=("fov",),
        settings=("settings",),
        model="kinds_model",
        fitted=(_SCENE,),
        measuring=True,
    ),
    "kinds": Step(
        _find_kinds,
        ("kinds",),
        needs=("fov", "artery_map", "vessels"),
        fitted=("anatomy/kinds/default.rvm",),
        version=2,
        measuring=True,
        without_photograph=True,
    ),
    "measure": Step(
        _measure,
        ("measurements", "trunks", "equivalents"),
        needs=MEASURED_FROM,
        settings=("measure", "settings"),
        version=ALGORITHM_VERSION,
        measuring=True,
        describes=True,
        without_photograph=True,
    ),
    "quality": Step(
        _grade,
        ("quality",),
        needs=(*MEASURED_FROM, "scale", "measurements"),
        settings=("settings",),
        fitted=("quality/model.json",),
        version=quality.ALGORITHM_VERSION,
    ),
    "overlay": Step(
        _draw,
        ("overlay", "preview"),
        needs=("fov", "vessels", "disc", "fovea", "kinds", "equivalents"),
        describes=True,
    ),
}
