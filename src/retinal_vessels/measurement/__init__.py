"""From a vessel mask to numbers: the vessel graph, calibre, tortuosity and regions."""
