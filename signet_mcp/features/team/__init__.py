"""Serving a team: the tokens that callers on other machines present."""
