"""The steps from a mask to centrelines, which `tree.tracing` runs in turn."""
