"""The segmentation methods, behind one interface."""
