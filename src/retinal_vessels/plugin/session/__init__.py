"""What one window works on: its studies, their list and the training. None of it knows Qt."""
