"""What a study's tables need to know of a comparison, without its slow imports."""

VERSION = 4  # rises whenever the same two eyes give other numbers
MEASURES = ("artery", "vein", "ratio", "tortuosity")
NUMBERS = tuple(f"{name}_change{part}" for name in MEASURES for part in ("", "_error"))
