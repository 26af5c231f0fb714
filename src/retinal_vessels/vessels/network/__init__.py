"""The vessel network as a method. `training.vessels` trains it."""
