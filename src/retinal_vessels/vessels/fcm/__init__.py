"""Gabor features with fuzzy C-means, after Bhuiyan, Nath, Chua and Kotagiri."""
