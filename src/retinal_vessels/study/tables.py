"""Moved."""

from retinal_vessels.study.results.tables import *  # noqa: F403
