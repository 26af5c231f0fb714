"""Who each photograph is of and when it was taken, and what follows for people and visits."""
