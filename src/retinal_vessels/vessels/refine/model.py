"""A network together with what strokes taught it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from retinal_vessels.arrays import AnyArray, Floats
from retinal_vessels.errors import InputError
from retinal_vessels.io.labels import BACKGROUND, VESSEL
from retinal_vessels.photograph.photograph import Photograph
from retinal_vessels.progress import Progress, tracked
from retinal_vessels.threads import parallel_map
from retinal_vessels.vessels.examples import Example
from retinal_vessels.vessels.model import Model
from retinal_vessels.vessels.network.model import GRAPH, NetworkModel, built_in_network
from retinal_vessels.vessels.refine.head import Evidence, gather_evidence, solve_head
from retinal_vessels.vessels.refine.nearby import SIGNS, find_neighbours, fitted_rules
from retinal_vessels.vessels.refine.response import network_response, to_log_odds
from retinal_vessels.vessels.settings import NetworkSettings, RefineSettings


@dataclass(frozen=True, eq=False)
class _Lesson:
    """What one photograph teaches. `strokes` maps part names to flat pixel numbers."""

    evidence: Evidence
    strokes: dict[str, AnyArray]
    pixels: int


class RefinedModel(Model[RefineSettings]):
    """The head holds for any photograph. Strokes hold for the one they were painted on.

    That one is known by a digest of its pixels, under which the strokes are stored.
    """

    method = "refine"

    @classmethod
    def fit(cls, examples: Sequence[Example], settings: RefineSettings, progress: Progress) -> Self:
        network = built_in_network()
        lessons = [
            example.remember("refine", partial(_learn, network, example))
            for example in tracked(examples, progress, "Learning from strokes")
        ]
        pixels = sum(lesson.pixels for lesson in lessons)
        if not pixels:
            raise InputError(
                "Nothing is painted inside the field of view. Paint a missed vessel (label 1) or a "
                "false one (label 2)."
            )
        head = solve_head([lesson.evidence for lesson in lessons], settings.generalise)
        strokes = {name: at for lesson in lessons for name, at in lesson.strokes.items()}
        parts = {GRAPH: network.parts[GRAPH], "head": head, "rules": fitted_rules(), **strokes}
        return cls(settings, parts, {"photographs": len(examples), "pixels": pixels})

    @property
    def rules(self) -> Floats:
        return self.parts["rules"]

    @cached_property
    def network(self) -> NetworkModel:
        """The network that was refined, which a later release may no longer ship."""
        if self.parts[GRAPH] == built_in_network().parts[GRAPH]:
            return built_in_network()
        return NetworkModel(NetworkSettings(), {GRAPH: self.parts[GRAPH]})

    def predict(self, photograph: Photograph, progress: Progress, *, best: bool = False) -> Floats:
        progress(0, "Running the network")
        response = network_response(self.network, photograph)
        head = self.parts["head"]
        change = response.features @ head[:-1] + head[-1]
        none = np.empty(0, int)
        strokes = [self.parts.get(name, none) for name in _stroke_names(photograph)]
        log_odds = response.log_odds + change

        rules, reach = self.rules, self.settings.reach

        def change_near(index: int) -> Floats:
            inside = strokes[index][photograph.fov.ravel()[strokes[index]]]
            painted, sign = response.grid.touched(inside), SIGNS[index]
            nearby = np.zeros_like(log_odds)
            if neighbours := find_neighbours(response, log_odds, painted, sign, reach):
                nearby.flat[neighbours.pixels] = neighbours.changes(rules[index], sign, reach)
            return nearby

        result = response.grid.restore(change + sum(parallel_map(change_near, (0, 1))))
        if best:
            result += to_log_odds(self.network.predict(photograph, progress, best=True))
        else:
            result += response.full_log_odds
        result *= 0.5  # the logistic function, in place
        np.tanh(result, out=result)
        result *= 0.5
        result += 0.5
        result.flat[strokes[0]], result.flat[strokes[1]] = 1, 0
        return result


def _stroke_names(photograph: Photograph) -> list[str]:
    return [f"strokes/{photograph.digest}/{name}" for name in ("vessel", "background")]


def _learn(network: NetworkModel, example: Example) -> _Lesson:
    photograph, labels = example.read_labels()
    fov, complete = photograph.fov, labels.dtype == bool
    response = network_response(network, photograph)
    evidence = gather_evidence(response, *response.grid.classes(labels, fov), complete=complete)
    if complete:
        return _Lesson(evidence, {}, int(np.count_nonzero(fov)))
    classes = (labels == VESSEL) & fov, (labels == BACKGROUND) & fov
    painted = [np.flatnonzero(mask).astype(np.int32) for mask in classes]
    strokes = dict(zip(_stroke_names(photograph), painted, strict=True))
    return _Lesson(evidence, strokes, sum(map(len, painted)))
