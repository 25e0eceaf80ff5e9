"""Saving, correcting and forgetting. Text enters by `intake` and leaves by `visibility`."""
