"""What a study's rows are made into: tables, their files, and statistics."""
