"""Scores against an expert, and the experiments built on them."""
