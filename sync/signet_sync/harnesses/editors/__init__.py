"""Edits to config files that leave every other character where it was.

Each format splices text rather than printing a parsed tree again, since no printer gives back
the user's own layout. Every edit is parsed afterwards, and refused unless it did only its job.
"""
