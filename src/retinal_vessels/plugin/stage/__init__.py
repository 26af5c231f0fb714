"""What the widgets share: their base, and the choices that several of them offer."""
