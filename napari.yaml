name: napari-retinal-vessels
display_name: Retinal Vessels
