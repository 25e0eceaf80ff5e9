"""Connecting a workspace to harnesses, and checking that each connection works."""
