"""Moved."""

from retinal_vessels.study.jobs.job import *  # noqa: F403
