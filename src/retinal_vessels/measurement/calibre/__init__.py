"""Calibre from the photograph, by fitting the profile across each vessel."""
