"""Places that documents come from, and reading them into chunks."""
