"""Fit the vote further to the 8-bit artery/vein network, which gives the model that ships.

    python recipes/kinds_finish.py DATA WORK_FOLDER quantised.rvm default.rvm

`kinds.py` and then `quantise.py` make quantised.rvm. The shipped file started from the one of
commit e40cc9e, which they made there. This takes about three minutes on one core.
"""

import sys
from pathlib import Path

import torch
from kinds_data import expert_planes, vessel_model, vote_lessons
from kinds_vote import fit_vote

from retinal_vessels.anatomy.model import AnatomyModel, load_anatomy_model
from retinal_vessels.threads import limited_threads
from retinal_vessels.training.kinds.task import DIAMETER
from retinal_vessels.training.trainer import Schedule

SCHEDULE = Schedule(steps=1200, learning_rate=1e-3)
PAIR_WEIGHT = 2


def main(data: Path, work: Path, quantised: Path, output: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    model, experts = load_anatomy_model(quantised, "kinds"), list(expert_planes(data, work))
    lessons = list(vote_lessons(experts, model, DIAMETER, vessel_model(work), work))
    vote = fit_vote(lessons, SCHEDULE, PAIR_WEIGHT, start=model.parts)
    AnatomyModel("kinds", model.parts | vote, model.card).save(output)


if __name__ == "__main__":
    torch.set_num_threads(1)
    with limited_threads(1):
        main(*map(Path, sys.argv[1:]))
