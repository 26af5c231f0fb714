"""The artery/vein network, and what it learns."""
