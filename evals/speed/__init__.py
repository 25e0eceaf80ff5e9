"""Signet's speed and footprint beside other memory servers. docs/speed.md has the method."""
