"""Segmenting the vessels: the Gabor features, and each method behind one interface."""
