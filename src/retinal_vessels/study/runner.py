"""Moved."""

from retinal_vessels.study.jobs.runner import *  # noqa: F403
