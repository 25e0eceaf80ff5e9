"""Saving, reading, correcting, forgetting and erasing memories, and reviewing withheld text."""
