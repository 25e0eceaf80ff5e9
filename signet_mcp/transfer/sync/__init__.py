"""Keeping several machines in step through a git remote."""
