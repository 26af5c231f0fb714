"""What the mouse does on the canvas: painting, tracing, deleting and correcting."""
