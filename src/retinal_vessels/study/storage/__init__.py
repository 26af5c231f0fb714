"""Where a study is kept: the log of edits, the index and the result files."""
