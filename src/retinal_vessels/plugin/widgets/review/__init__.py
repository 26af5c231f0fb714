"""Accepting, correcting and excluding the eyes of a study."""
