"""Moved."""

from retinal_vessels.study.storage.ledger import *  # noqa: F403
