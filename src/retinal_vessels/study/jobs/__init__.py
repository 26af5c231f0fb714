"""Running what is stale, on local workers or on a cluster."""
