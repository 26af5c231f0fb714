"""The one description of the vessels: segments, their kinds, and trees rooted at the disc."""
