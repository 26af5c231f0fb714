"""Moved."""

from retinal_vessels.study.intake.admission import *  # noqa: F403
