"""Moved."""

from retinal_vessels.study.storage.rows import *  # noqa: F403
