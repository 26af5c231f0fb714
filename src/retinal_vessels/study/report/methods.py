"""A paragraph for a paper's methods section, which says only what is true of this study."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from retinal_vessels import __version__
from retinal_vessels.findings.columns import describe
from retinal_vessels.findings.recipe import MEASURING, MODEL_FIELDS, Recipe
from retinal_vessels.findings.record import ACCEPTED, EXCLUDED
from retinal_vessels.measurement.column_table import BENNETT, HUBBARD
from retinal_vessels.measurement.columns import FIELD_COLUMNS
from retinal_vessels.measurement.settings import ALGORITHM_VERSION
from retinal_vessels.study.report.eyes import FAILED, LOW_QUALITY, UNFINISHED, Eyes, counted
from retinal_vessels.study.storage.store import Store

_METHODS = {
    "network": "a convolutional network",
    "refine": "a convolutional network refined with painted strokes",
    "svm": "a support vector machine on Gabor features",
    "gmm": "Gaussian mixtures on Gabor features",
    "fcm": "fuzzy c-means on Gabor features",
}
_LEFT_OUT = {
    UNFINISHED: "not yet analysed",
    FAILED: "failed to give a result",
    EXCLUDED: "excluded in review",
    LOW_QUALITY: "rejected by the automatic quality grade",
}
_NOT_SETTINGS = (*MODEL_FIELDS, MEASURING, "pixel_size", "disc_size")
_OPTIONS = {"polarity": "vessels"}
_BENNETT = ", corrected by Bennett"
_POLE = (
    "The posterior pole is the circle midway between disc and fovea whose radius is their "
    "distance, without the disc."
)
_MOST_LISTED = 6


def methods(eyes: Eyes, store: Store) -> str:
    settings = _unusual_settings(eyes, store)
    parts = [_flow(eyes)]
    if eyes.included.any():
        parts += [_models(eyes), _settings(settings), _review(eyes), _scales(eyes), _fields(eyes)]
        parts += _definitions(eyes, settings)
    return " ".join(filter(None, parts))


def _photographs(count: int) -> str:
    return counted(count, "photograph")


def _listed(phrases: Iterable[str]) -> str:
    *first, last = phrases
    return f"{', '.join(first)} and {last}" if first else last


def _shares(eyes: Eyes, counts: Counter[str]) -> str:
    """List some phrases, each with its number of photographs unless it holds for all."""
    if len(counts) == 1 and counts.total() == eyes.included.sum():
        return next(iter(counts))
    phrases = [f"{text} ({_photographs(n)})" for text, n in counts.most_common(_MOST_LISTED)]
    others = len(counts) - len(phrases)
    return _listed([*phrases, counted(others, "other")] if others else phrases)


def _counts(eyes: Eyes, column: str) -> Counter[str]:
    return Counter(filter(None, eyes.table.texts(column)[eyes.included]))


def _flow(eyes: Eyes) -> str:
    states, included = Counter(eyes.states), int(eyes.included.sum())
    text = (
        f"Of {_photographs(len(eyes.table))} given to napari-retinal-vessels {__version__}, "
        f"{included:,} {'was' if included == 1 else 'were'} included"
    )
    left_out = [f"{states[state]:,} {words}" for state, words in _LEFT_OUT.items() if states[state]]
    return f"{text} ({'; '.join(left_out)})." if left_out else f"{text}."


def _models(eyes: Eyes) -> str:
    vessels = Counter[str]()
    for name, count in _counts(eyes, "model").items():
        method, _, fingerprint = name.partition(" ")
        vessels[f"{_METHODS.get(method, f'the method {method}')}, model {fingerprint}"] = count
    sentences = [f"Vessels were segmented by {_shares(eyes, vessels)}."] if vessels else []
    tasks = {
        "disc_model": "The optic disc and fovea were found",
        "kinds_model": "Arteries were told from veins",
    }
    for column, task in tasks.items():
        models = {f"network {n.partition(' ')[2]}": c for n, c in _counts(eyes, column).items()}
        if models:
            sentences.append(f"{task} by {_shares(eyes, Counter(models))}.")
    return " ".join(sentences)


def _unusual_settings(eyes: Eyes, store: Store) -> dict[str, Counter[Any]]:
    """Count, among the included eyes, each setting's values other than its default."""
    keys = store.recipe_keys()
    ids = (eyes.table.ids[row] for row in np.flatnonzero(eyes.included).tolist())
    unusual: dict[str, Counter[Any]] = defaultdict(Counter)
    for key, count in Counter(keys[at] for at in ids if at in keys).items():
        for name, value in store.recipe(key).differences(Recipe()).items():
            if name not in _NOT_SETTINGS:
                unusual[_OPTIONS.get(name, name)][value] += count
    return unusual


def _settings(unusual: dict[str, Counter[Any]]) -> str:
    phrases = []
    for name, counts in unusual.items():
        values = [f"{value:g}" if isinstance(value, float) else str(value) for value in counts]
        shown = " or ".join(values) if len(values) <= _MOST_LISTED else "various"
        phrases.append(f"{name} = {shown} ({_photographs(counts.total())})")
    return f"Settings were the defaults{f', except {_listed(phrases)}' if phrases else ''}."


def _review(eyes: Eyes) -> str:
    texts, included = eyes.table.texts, eyes.included
    accepted = int((included & (texts("review") == ACCEPTED)).sum())
    corrected = _counts(eyes, "corrected")
    if not (accepted or corrected):
        return "None of the included photographs was accepted or corrected by a person."
    text = f"A person accepted {accepted:,} of the included photographs, and corrected "
    if not corrected:
        return f"{text}none."
    findings = Counter[str]()
    for names, count in corrected.items():
        findings.update(dict.fromkeys(names.split(", "), count))
    details = ", ".join(
        f"{name.replace('_', ' ')} in {count:,}" for name, count in findings.items()
    )
    return f"{text}{corrected.total():,} ({details})."


def _scales(eyes: Eyes) -> str:
    """Say how lengths were scaled. Many sizes from one source are not listed one by one."""
    rows = eyes.included & (eyes.scales != "")
    counts = Counter(zip(eyes.scales[rows], eyes.table.texts("scale_source")[rows], strict=True))
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    corrected = 0
    for (scale, whole), count in counts.items():
        source = "" if scale == "pixels" else whole.partition(_BENNETT)[0]
        sizes[source][scale] += count
        corrected += count * (_BENNETT in whole)
    sentences = []
    for source, scales in sizes.items():
        which = _photographs(scales.total())
        if not source:
            sentences.append(f"Lengths are in pixels for {which}.")
            continue
        values = sorted(scales, key=lambda scale: float(scale.split()[0]))
        size = _listed(values) if len(values) <= _MOST_LISTED else f"{values[0]} to {values[-1]}"
        sentences.append(f"The pixel size of {which} was {size} ({source}).")
    if corrected:
        sentences.append(f"It was corrected for axial length in {corrected:,} ({BENNETT}).")
    if unknown := int((eyes.included & ~rows & (eyes.table.texts("unit") != "")).sum()):
        sentences.append(f"The pixel size of {_photographs(unknown)} could not be estimated.")
    return " ".join(sentences)


def _fields(eyes: Eyes) -> str:
    fields = _counts(eyes, "summary_basis")
    if not fields or not set(FIELD_COLUMNS).intersection(eyes.measures):
        return ""
    pole = f" {_POLE}" if "the posterior pole" in fields else ""
    return (
        f"The field for the summaries was {_shares(eyes, fields)}. Zone B lies 2 to 3 disc radii "
        f"from the disc's centre, and zone C 2 to 5 ({HUBBARD}).{pole}"
    )


def _definitions(eyes: Eyes, settings: dict[str, Counter[Any]]) -> Iterator[str]:
    versions = eyes.table.numbers("measure_version")[eyes.included]
    if earlier := int((versions < ALGORITHM_VERSION).sum()):
        yield (
            f"The numbers of {_photographs(earlier)} are from an earlier release, to which the "
            "following definitions may not apply."
        )
    for name, label in eyes.measures.items():
        column = describe(name)
        if column and not np.isnan(eyes.table.numbers(name)[eyes.included]).all():
            definition = _in_a_sentence(column.definition)
            if "widest_vessels" in settings:
                definition = definition.replace("six widest", "widest")
            source = f" ({column.source.replace('As in', 'as in')})" if column.source else ""
            yield f"{label[0].upper()}{label[1:]} is {definition}{source}."


def _in_a_sentence(definition: str) -> str:
    words = definition.removeprefix("The ").removesuffix(".").replace("_", " ")
    return f"the {words[0].lower()}{words[1:]}"
