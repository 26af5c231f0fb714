"""Moved."""

from retinal_vessels.study.projects.project import *  # noqa: F403
