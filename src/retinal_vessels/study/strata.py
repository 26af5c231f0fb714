"""Moved."""

from retinal_vessels.study.results.strata import *  # noqa: F403
