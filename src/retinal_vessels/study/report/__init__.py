"""The overview of a study: one page that fetches nothing, and can be sent alone."""
