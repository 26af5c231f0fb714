"""Opening photographs and studies, and analysing a folder."""
