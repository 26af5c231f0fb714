"""Grading a photograph by how far its measurements can be expected to be off."""
