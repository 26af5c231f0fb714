"""What users' own tables say of their photographs."""
