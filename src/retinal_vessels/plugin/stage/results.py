"""Showing a model's result, for the widgets that run one."""

import time

import numpy as np

from retinal_vessels.analysis.eye import Analysis
from retinal_vessels.arrays import Mask
from retinal_vessels.plugin.layers.groups import Target
from retinal_vessels.plugin.layers.roles import COVERS
from retinal_vessels.plugin.layers.syncing import layer_for
from retinal_vessels.plugin.session.segmenting import DeferredProbability
from retinal_vessels.plugin.session.session import Request
from retinal_vessels.plugin.stage.jobs import background, job, next_turn
from retinal_vessels.plugin.stage.stage import Part

_PAUSE = 0.4  # seconds


class ResultView(Part):
    async def show(self, target: Target, request: Request, found: Analysis) -> None:
        """Give the session a model's result and show it, unless a newer one has come."""
        if not self.show_mask(target, request, found):
            return
        await next_turn()
        self._show_probability(target, found)
        self._describe(found)

    def show_mask(self, target: Target, request: Request, found: Analysis) -> bool:
        """Do so for the mask alone, and say whether it is shown."""
        session, group = self.link.session, target.group
        self.link.sync()
        in_time = session.answer(request, found)
        self.link.sync()
        if not (in_time and target.is_open):
            return False
        if session.new_result:
            target.put("new result", _predicted_mask(found))
        else:
            group.remove("new result")
            layer_for(session, group, "vessels")
        group.hide(*COVERS)
        group.reveal("new result" if session.new_result else "vessels")
        return True

    @job
    async def _show_probability(self, target: Target, found: Analysis) -> None:
        """Fill the layer. If that is slow and nobody sees it, wait for a pause in the painting."""
        probability = found.record["probability"].value
        layer = target.group.layers.get("probability")
        assert probability
        self.job.drop()
        if not isinstance(probability, DeferredProbability):
            target.put("probability", probability.get())
            return
        if layer is None or not layer.visible:
            await background(time.sleep, _PAUSE)
        target.put("probability", await background(probability.get))

    def _describe(self, found: Analysis) -> None:
        remarks = found.get("remarks")
        if remarks["problem"]:
            self.status.warn(remarks["problem"])
        elif self.link.session.new_result:
            self.status.say(
                "This result is shown in white. The mask that you corrected or accepted still "
                "counts: revert or withdraw it under Review to use a new one."
            )
        else:
            share = np.count_nonzero(_predicted_mask(found)) / np.count_nonzero(found.fov)
            self.status.say(f"{share:.1%} of the field of view is vessel. {remarks['doubt']}")


def _predicted_mask(eye: Analysis) -> Mask:
    predicted = eye.record["vessels"].predicted
    assert predicted
    return predicted.get()
