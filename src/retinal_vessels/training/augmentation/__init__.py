"""Making training patches look like other eyes and cameras: the effects, and each network's mix."""
