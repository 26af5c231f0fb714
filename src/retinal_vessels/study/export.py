"""Moved."""

from retinal_vessels.study.join import *  # noqa: F403
