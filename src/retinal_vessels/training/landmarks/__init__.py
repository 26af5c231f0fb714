"""The networks for the disc and the fovea, and what they learn."""
