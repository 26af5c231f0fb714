"""Finding photographs, and telling which of them a study has already."""
