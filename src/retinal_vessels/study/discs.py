"""Moved."""

from retinal_vessels.study.sheets.discs import *  # noqa: F403
