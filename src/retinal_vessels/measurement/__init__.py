"""From a vessel mask to numbers: calibre, equivalents, tortuosity and summaries of regions."""
