"""What the commands learn from and score on: labelled data sets, and studies."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.anatomy.examples import AnatomyExample, as_anatomy_example
from retinal_vessels.anatomy.landmarks.api import Landmarks
from retinal_vessels.cache import Cache
from retinal_vessels.cli.console import note
from retinal_vessels.errors import InputError
from retinal_vessels.evaluation.anatomy import FindKinds, FindLandmarks
from retinal_vessels.findings.values import MASK, Value
from retinal_vessels.io.anatomy_labels import open_anatomy, with_kinds
from retinal_vessels.io.datasets import Case, Dataset, open_dataset, split_cases
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.study.folder import is_study
from retinal_vessels.study.projects.file import PROJECT_SUFFIX
from retinal_vessels.study.study import open_study
from retinal_vessels.vessels.examples import Example


def open_labelled(path: Path) -> Dataset:
    """Open a data set that must have labels, and name the files that are left out."""
    dataset = open_dataset(path)
    dataset.labelled()
    if left_out := dataset.left_out():
        note(f"Left out of {dataset.name}, for want of a partner: {', '.join(left_out)}")
    return dataset


def training_cases(paths: list[Path]) -> list[Case]:
    """Return the labelled cases, without those that a data set keeps for testing."""
    return [case for path in paths for case in _without_test(open_labelled(path).labelled(), path)]


def vessel_examples(paths: list[Path]) -> list[Example | Case]:
    """Return the data sets' cases, and each study's corrected masks, or else its strokes."""
    examples: list[Example | Case] = []
    for path in paths:
        if not _holds_study(path):
            examples += training_cases([path])
            continue
        found = [
            Example(eye.photograph, labels)
            for eye in _corrected_eyes(path)
            if (labels := eye.record["vessels"].correction or eye.record["strokes"].value)
        ]
        _require_corrections(path, len(found), "vessels")
        examples += found
    return examples


def anatomy_examples(paths: list[Path], method: str, kinds: Path | None) -> list[AnatomyExample]:
    """Return the data sets' labels and the studies' corrections for the method disc or kinds."""
    cases, examples = [], []
    for path in paths:
        if _holds_study(path):
            found = [
                each for each in map(_corrections, _corrected_eyes(path)) if each.teaches(method)
            ]
            _require_corrections(path, len(found), "disc or fovea" if method == "disc" else method)
            examples += found
            continue
        cases += _without_test(open_anatomy(path), path)
    return [*map(as_anatomy_example, with_kinds(cases, kinds) if kinds else cases), *examples]


def saved_anatomy(folder: Path) -> tuple[FindLandmarks, FindKinds] | None:
    """Return functions that look up a study's findings, if it is a study that was measured."""
    if not is_study(folder):
        return None
    study = open_study(folder)
    records = (study.eye(file).record for file in study.files)
    files = {record.origin.digest: record.file for record in records if "landmarks" in record.runs}

    def eye_of(photograph: Photograph) -> Analysis:
        if photograph.digest not in files:
            raise InputError(f"{folder} has no anatomy for it. Segment it with --measure.")
        return study.eye(files[photograph.digest])

    def landmarks(photograph: Photograph) -> Landmarks:
        eye = eye_of(photograph)
        disc = (eye.disc.y, eye.disc.x, eye.disc.radius) if eye.disc else None
        return Landmarks(eye.disc_mask, disc, fovea=eye.fovea, laterality=eye.laterality or "")

    return (landmarks, lambda photograph: eye_of(photograph).kinds) if files else None


def _without_test(cases: list[Case], path: Path) -> list[Case]:
    training, test = split_cases(cases)
    if test:
        note(f"The {len(test)} photographs in the test folder of {path} are not trained on.")
    return training


def _holds_study(path: Path) -> bool:
    return is_study(path) or path.suffix == PROJECT_SUFFIX


def _corrected_eyes(path: Path) -> Iterator[Analysis]:
    cache = Cache()  # one for all, so that memory does not grow with their number
    for eye in open_study(path).corrected_eyes():
        if eye.original is None:
            note(f"{eye.file} is not trained on, since the photograph is not at its place.")
        else:
            yield replace(eye, original=eye.record.origin.photograph(cache), cache=cache)


def _corrections(eye: Analysis) -> AnatomyExample:
    """Return only what a person has given: a model learns nothing from its own answers."""
    return AnatomyExample(
        eye.photograph,
        disc_mask=Value.of(MASK, eye.disc_mask).compact() if "disc" in eye.corrected else None,
        fovea=eye.fovea if "fovea" in eye.corrected else None,
        kinds=eye.record["kinds"].correction,
    )


def _require_corrections(path: Path, count: int, what: str) -> None:
    if not count:
        raise InputError(f"No photograph of {path} has had its {what} corrected. Review it first.")
