"""The vessel network, and what it learns."""
