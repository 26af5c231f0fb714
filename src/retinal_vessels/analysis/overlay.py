"""Moved."""

from retinal_vessels.findings.overlay import *  # noqa: F403
