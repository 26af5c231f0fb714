"""From a photograph to the working image: field of view, scale, colour and contrast."""
