"""The one declaration of what can be known of a photograph: the steps, in order, with findings."""

from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from retinal_vessels.anatomy.landmarks import api as landmarks
from retinal_vessels.anatomy.model import load_anatomy_model
from retinal_vessels.findings import checks
from retinal_vessels.findings.declaration import FindingType, KnownSoFar, Remark, Step
from retinal_vessels.findings.overlay import draw_anatomy, draw_trunks, overlay, preview
from retinal_vessels.findings.values import LABELS, MASK, PACKED, PICTURE, PROBABILITY
from retinal_vessels.measurement import column_table
from retinal_vessels.measurement.scale import require_possible
from retinal_vessels.measurement.settings import ALGORITHM_VERSION, MeasureSettings
from retinal_vessels.quality import api as quality
from retinal_vessels.quality.found import Found
from retinal_vessels.vessels.registry import DEFAULT_MODEL, load_model
from retinal_vessels.vessels.segmentation import Segmentation

TRUNK_CHOICES = ("left_out", "put_in", "branches")
MEASURED_FROM: tuple[str, ...] = (
    *("fov", "vessels", "disc", "fovea", "kinds", "artery_map"),
    *(*TRUNK_CHOICES, "regions"),
)
_SCENE = "photograph/scene.onnx"
_SCALE = (_SCENE, "anatomy/landmarks/default.rvm")  # give the scale at which later networks work


def vessel_findings(result: Segmentation) -> dict[str, Any]:
    remarks = {"problem": result.problem, "doubt": result.doubt}
    return {"vessels": result.mask, "probability": result.probability, "remarks": remarks}


def _find_fov(eye: KnownSoFar, _: None) -> dict[str, Any]:
    assert eye.original
    return {"fov": eye.original.fov}


def _find_vessels(eye: KnownSoFar, model: Any) -> dict[str, Any]:
    from retinal_vessels.vessels.api import segment

    recipe = eye.recipe
    result = segment(
        eye.photograph, model, threshold=recipe.threshold, best=recipe.best, warn=False
    )
    return vessel_findings(result)


def _find_share(eye: KnownSoFar, _: None) -> dict[str, Any]:
    share = np.count_nonzero(eye.get("vessels") & eye.fov) / np.count_nonzero(eye.fov)
    return {"vessel_share": round(float(share), 5)}


def _find_scale(eye: KnownSoFar, _: None) -> dict[str, Any]:
    photograph = eye.photograph
    return {"scale": [photograph.diameter, round(photograph.scene.diameter)]}


def found_in(eye: KnownSoFar) -> Found:
    measured = eye.measure() if eye.get("measurements") else None
    if (vessels := eye.get("vessels")) is None:
        vessels = np.zeros_like(eye.fov)
    photograph, (diameter, estimate) = eye.photograph, eye.get("scale")
    photograph.recall_diameter(diameter)
    by_network = eye.recipe.model.startswith("network")
    corrected = tuple(eye.corrected)
    rim = eye.original.fov if eye.original and "fov" in corrected else None
    return Found(photograph, vessels, estimate, measured, eye.fovea, corrected, by_network, rim)


def _grade(eye: KnownSoFar, _: None) -> dict[str, Any]:
    return {"quality": asdict(quality.grade_eye(found_in(eye)))}


def _find_landmarks(eye: KnownSoFar, model: Any) -> dict[str, Any]:
    found = landmarks.find_landmarks(eye.photograph, model)
    return {
        "disc": list(found.disc) if found.disc else Remark(found.disc_reason),
        "disc_outline": found.disc_mask,
        "fovea": list(found.fovea) if found.fovea else Remark(found.fovea_reason),
        "laterality": found.laterality or None,
    }


def _find_artery_map(eye: KnownSoFar, model: Any) -> dict[str, Any]:
    from retinal_vessels.anatomy.kinds.api import artery_map

    found = artery_map(eye.photograph, model)
    return {"artery_map": Remark(found.reason) if found.values is None else found.values}


def _find_kinds(eye: KnownSoFar, _: None) -> dict[str, Any]:
    from retinal_vessels.anatomy.kinds.api import label_kinds

    if (values := eye.get("artery_map")) is None:
        return {"kinds": Remark(eye.reasons.get("artery_map", ""))}
    return {"kinds": label_kinds(values, eye.get("vessels"), eye.segments())}


def _measure(eye: KnownSoFar, _: None) -> dict[str, Any]:
    from retinal_vessels.measurement.tables import trunk_rows

    measured = eye.measure()
    require_possible(eye.recipe.measure or MeasureSettings(), measured.pixel_summary)
    gone = "The photograph has gone, so the calibres are those of the mask."
    points = measured.tree.lines.points
    lines = (points[trunk.points][::2] for trunk in measured.candidates if trunk.used)
    return {
        "measurements": Remark("" if eye.original else gone, measured.row()),
        "trunks": trunk_rows(measured.candidates),
        "equivalents": [line.round(1).tolist() for line in lines if len(line) > 1],
    }


def _draw(eye: KnownSoFar, _: None) -> dict[str, Any]:
    kinds = eye.known_kinds()
    picture = overlay(eye.photograph.pixels, eye.get("vessels"), eye.fov, kinds)
    draw_anatomy(picture, eye.get("disc"), eye.fovea)
    if kinds is not None:
        draw_trunks(picture, eye.get("equivalents") or [], kinds)
    return {"overlay": picture, "preview": preview(picture, eye.fov)}


STEPS: dict[str, Step] = {
    "fov": Step(
        _find_fov,
        {"fov": FindingType(MASK, "_fov.png", checks.as_fov, mergeable=True)},
        fitted=(_SCENE, "photograph/lettering.onnx"),
        version=3,
    ),
    "vessels": Step(
        _find_vessels,
        {
            "vessels": FindingType(MASK, "_vessels.png", checks.as_vessels, mergeable=True),
            "probability": FindingType(PROBABILITY, "_probability.png", stored=False),
            "remarks": FindingType(),  # the segmentation's `problem` and `doubt`
        },
        needs=("fov",),
        settings=("threshold", "best", "settings"),
        built_in=partial(load_model, DEFAULT_MODEL),
        model="model",
        fitted=_SCALE,
        version=2,
    ),
    "scale": Step(
        _find_scale,
        {"scale": FindingType()},  # the width of a 45° field: as used, and as the network sees it
        needs=("fov",),
        settings=("settings",),
        fitted=_SCALE,
    ),
    "share": Step(
        _find_share,
        {"vessel_share": FindingType()},
        needs=("fov", "vessels"),
        describes=True,
        without_photograph=True,
    ),
    "landmarks": Step(
        _find_landmarks,
        {
            "disc": FindingType(check=checks.as_disc, columns=column_table.DISC),
            "disc_outline": FindingType(MASK),
            "fovea": FindingType(check=checks.as_point, columns=column_table.FOVEA),
            "laterality": FindingType(),
        },
        needs=("fov",),
        settings=("settings",),
        built_in=partial(load_anatomy_model, DEFAULT_MODEL, "disc"),
        model="disc_model",
        version=landmarks.ALGORITHM_VERSION,
        measuring=True,
    ),
    "artery_map": Step(
        _find_artery_map,
        {"artery_map": FindingType(LABELS)},
        needs=("fov",),
        settings=("settings",),
        built_in=partial(load_anatomy_model, DEFAULT_MODEL, "kinds"),
        model="kinds_model",
        fitted=_SCALE,
        measuring=True,
    ),
    "kinds": Step(
        _find_kinds,
        {"kinds": FindingType(LABELS, "_kinds.png", checks.as_kinds, mergeable=True)},
        needs=("fov", "artery_map", "vessels"),
        fitted=("anatomy/kinds/default.rvm",),
        version=2,
        measuring=True,
        without_photograph=True,
    ),
    "measure": Step(
        _measure,
        {
            "measurements": FindingType(),  # their row of the table, in pixels
            "trunks": FindingType(),  # the rows of that table, in pixels
            "equivalents": FindingType(),  # the lines that CRAE and CRVE were measured on
        },
        needs=MEASURED_FROM,
        settings=("measure", "settings"),
        version=ALGORITHM_VERSION,
        measuring=True,
        describes=True,
        without_photograph=True,
    ),
    "quality": Step(
        _grade,
        {"quality": FindingType()},
        needs=(*MEASURED_FROM, "scale", "measurements"),
        settings=("settings",),
        fitted=("quality/model.json",),
        version=quality.ALGORITHM_VERSION,
    ),
    "overlay": Step(
        _draw,
        {
            "overlay": FindingType(PICTURE, "_overlay.jpg", stored=False),
            "preview": FindingType(PICTURE),  # the overlay in small, for the report
        },
        needs=("fov", "vessels", "disc", "fovea", "kinds", "equivalents"),
        version=2,
        describes=True,
    ),
}
_POINTS = FindingType(check=checks.as_points, mergeable=True)
_OF_PEOPLE_ALONE = {
    "kinds_basis": FindingType(MASK),  # the vessels on which the kinds were last corrected
    "left_out": _POINTS,  # on vessels that are kept out of CRAE and CRVE
    "put_in": _POINTS,  # on those that are taken whatever their width
    "branches": _POINTS,  # on those that are replaced by their branches
    "regions": FindingType(check=checks.as_outlines, mergeable=True, drawn=True),
    "strokes": FindingType(PACKED, check=checks.as_strokes, mergeable=True, drawn=True),
}

FINDINGS = {name: kept for step in STEPS.values() for name, kept in step.gives.items()}
FINDINGS |= _OF_PEOPLE_ALONE
CORRECTABLE = [name for name, finding in FINDINGS.items() if finding.check]
SUFFIXES = {name: finding.suffix for name, finding in FINDINGS.items() if finding.suffix}
EDITABLE_FILES = [name for name in SUFFIXES if name in CORRECTABLE]
