"""Moved."""

from retinal_vessels.study.intake.inputs import *  # noqa: F403
