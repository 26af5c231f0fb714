"""Registration of two photographs of one eye, and the change on their matched vessels."""
