"""Making training patches look like other eyes and cameras."""
