"""Measuring one mask."""
