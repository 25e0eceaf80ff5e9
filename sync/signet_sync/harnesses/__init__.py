"""Connecting harnesses. This file imports nothing, because hooks load `hook_io` through it."""
