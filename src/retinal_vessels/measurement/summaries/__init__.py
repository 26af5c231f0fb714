"""The numbers that describe a region, a tree or the whole eye."""
