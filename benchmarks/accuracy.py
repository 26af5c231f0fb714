"""Accuracy on the test sets."""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
from common import Row, cases, centreline_f1, data, trained
from simulated import corrective_strokes

import retinal_vessels as rv
from retinal_vessels.arrays import Bytes, Mask
from retinal_vessels.evaluation.centreline_curve import centreline_curve
from retinal_vessels.evaluation.centrelines import count_centrelines
from retinal_vessels.io.datasets import Case
from retinal_vessels.io.files import Source


def _scores(name: str, model: object) -> str:
    pooled = rv.evaluate_dataset(cases(name), model).pooled
    return f"{pooled.auc:.4f} / {pooled.dice:.3f}".replace("nan", "-")


def _second(case: Case) -> np.ndarray:
    return np.asarray(case.second_labels)


def network() -> Iterator[Row]:
    for name, model in (
        ("`default`", "default"),
        ("`default`, best", lambda case: rv.segment(case.image, best=True)),
        ("Second observer", _second),
    ):
        scores = {set_name: _scores(set_name, model) for set_name in ("DRIVE/test", "STARE")}
        yield {"AUC / Dice": name, **scores}


def centrelines() -> Iterator[Row]:
    for name, observer in product(("DRIVE/test", "STARE"), ("labels", "second_labels")):
        counts = []
        for case in cases(name):
            mask, diameter = _found(case.image_file)
            truth = getattr(case, observer) & case.fov
            counts.append(count_centrelines(mask & case.fov, truth, max(diameter / 270, 2)))
        precision, recall, f1 = centreline_f1(counts)
        yield {
            "Set": name,
            "Observer": "First" if observer == "labels" else "Second",
            "Precision": f"{precision:.3f}",
            "Recall": f"{recall:.3f}",
            "Centreline F1": f"{f1:.3f}",
        }


@cache
def _found(file: Source) -> tuple[Mask, float]:
    photograph = rv.Photograph(file)
    return rv.segment(photograph).mask, photograph.diameter


def mask_area() -> Iterator[Row]:
    """The median change in the mask's share of the FOV when a photograph is saved again."""
    from repeatability import CHANGES, SMALLEST_FOV

    def share(image: rv.Photograph | Bytes) -> float:
        result = rv.segment(image)
        return result.mask.sum() / result.fov.sum()

    for name, files in (
        ("STARE", [case.image_file for case in cases("STARE")]),
        ("GAVE", sorted((data() / "GAVE/images").iterdir())[::4]),
        ("HRF, FIVES", [case.image_file for case in (*cases("HRF")[::20], *cases("FIVES")[::7])]),
    ):
        changes: dict[str, list[float]] = {title: [] for title in CHANGES}
        for original in map(rv.Photograph, files):
            before = share(original)
            for title, change in CHANGES.items():
                pixels = change(original.pixels, original.diameter)
                size = len(pixels) / len(original.pixels)
                if size == 1 or size * original.diameter >= SMALLEST_FOV - 10:
                    changes[title].append(abs(share(pixels) / before - 1))
        medians = {
            title: f"{np.median(each):.1%}" if each else "" for title, each in changes.items()
        }
        yield {"Photographs": f"{len(files)} of {name}", **medians}


def papers() -> Iterator[Row]:
    for name, published in (("svm", "0.965"), ("gmm", "")):
        scores = {f"`{p}`": _scores("DRIVE/test", trained(name, p)) for p in ("paper", "tuned")}
        yield {"DRIVE test": f"{name.upper()}, AUC / Dice", "Published": published, **scores}
    models = {"`paper`": "fcm-paper", "`tuned`": "fcm"}
    scores = {preset: _scores("DRIVE/test", model) for preset, model in models.items()}
    yield {"DRIVE test": "FCM, AUC / Dice", "Published": "", **scores}
    curves = {p: centreline_curve(cases("DRIVE/test")[:5], model) for p, model in models.items()}
    yield {
        "DRIVE test": "FCM, centreline sensitivity at a specificity of 99.61%",
        "Published": "84.4%",
        **{preset: f"{_sensitivity_at(curve, 0.9961):.1%}" for preset, curve in curves.items()},
    }
    at_default = {p: curve.set_index("threshold").loc[0.5] for p, curve in curves.items()}
    yield {
        "DRIVE test": "FCM, the same two at the default threshold",
        "Published": "",
        **{preset: "{:.1%} at {:.2%}".format(*pair) for preset, pair in at_default.items()},
    }


def _sensitivity_at(curve: pd.DataFrame, specificity: float) -> float:
    """Interpolate a centreline curve. It is NaN where the curve does not reach."""
    false_share = (1 - curve["centreline_specificity"]).cummax()
    return np.interp(1 - specificity, false_share, curve["centreline_sensitivity"], np.nan, np.nan)


def transfer() -> Iterator[Row]:
    for name, model in (
        ("SVM trained on DRIVE", trained("svm")),
        ("GMM trained on DRIVE", trained("gmm")),
        ("`fcm`", "fcm"),
    ):
        scores = {set_name: _scores(set_name, model) for set_name in ("STARE", "CHASE_DB1")}
        yield {"AUC / Dice": name, **scores}


def strokes() -> Iterator[Row]:
    painted = cases("DRIVE/test")[:10]
    unpainted = rv.evaluate_dataset(painted).per_image["dice"]
    for method in ("refine", "svm", "gmm"):

        def predict(case: Case, method: str = method) -> rv.Segmentation:
            example = rv.Example(case.image, data() / "strokes" / f"{case.name}.png")
            return rv.segment(case.image, rv.train([example], method))

        scores = rv.evaluate_dataset(painted, predict)
        worst = (scores.per_image["dice"] - unpainted).min()
        yield {
            "Method": f"`{method}`",
            "Dice": f"{scores.pooled.dice:.3f}",
            "Worst image, against `default`": f"{worst:+.3f}",
        }


def corrections() -> Iterator[Row]:
    for name in ("DRIVE/test", "STARE"):
        wrong = []
        for case in cases(name):
            photograph, truth, fov = rv.Photograph(case.image), case.labels, case.fov
            before = rv.segment(photograph).mask
            labels = corrective_strokes(before, truth, fov)
            after = rv.segment(
                photograph, rv.train([rv.Example(photograph, labels)], "refine")
            ).mask
            wrong.append(
                [((mask != truth) & fov & (labels == 0)).sum() for mask in (before, after)]
            )
        old, new = np.transpose(wrong)
        yield {
            "Set": name,
            "Fall in wrong unpainted pixels": f"{1 - new.sum() / old.sum():.1%}",
            "Least fall": f"{(1 - new / old).min():.1%}",
            "Images that got worse": f"{(new > old).sum()} of {len(old)}",
        }


def fov() -> Iterator[Row]:
    for name in ("DRIVE", "STARE", "CHASE_DB1", "HRF"):
        dice = [rv.evaluate(rv.Photograph(case.image).fov, case.fov).dice for case in cases(name)]
        yield {"Set": name, "Median Dice": f"{np.median(dice):.4f}", "Worst": f"{min(dice):.4f}"}
