"""Per-pixel descriptions of the working image."""
