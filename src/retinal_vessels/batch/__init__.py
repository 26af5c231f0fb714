"""Segmenting a whole study, on local cores or a cluster, so that it can always be resumed."""
