"""Teaching a classifier by strokes."""
