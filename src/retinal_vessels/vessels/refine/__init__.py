"""The built-in network, corrected by painted strokes."""
