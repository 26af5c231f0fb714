"""The napari plugin. It unwraps layers, calls the engine, and shows what comes back."""
