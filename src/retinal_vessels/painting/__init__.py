"""Painting without a viewer: projects, and the aids that the widgets offer."""
