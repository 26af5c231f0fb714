"""Moved."""

from retinal_vessels.study.sheets.describing import *  # noqa: F403
