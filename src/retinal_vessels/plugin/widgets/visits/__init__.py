"""Comparing the visits of an eye."""
