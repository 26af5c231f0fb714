"""Following a vessel between clicked points."""
