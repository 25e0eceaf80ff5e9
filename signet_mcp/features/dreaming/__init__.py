"""Turning evidence into belief in the background: the dreamers, and the passes that feed them."""
