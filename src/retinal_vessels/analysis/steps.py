"""Moved."""

from retinal_vessels.findings.steps import *  # noqa: F403
