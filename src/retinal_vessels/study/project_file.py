"""Moved."""

from retinal_vessels.study.projects.file import *  # noqa: F403
