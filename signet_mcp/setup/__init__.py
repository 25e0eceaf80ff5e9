"""The steps of `signet setup`."""
