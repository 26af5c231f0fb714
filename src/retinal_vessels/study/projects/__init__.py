"""A study as one object, and as one file."""
