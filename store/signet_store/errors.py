"""Failures of the store."""


class StoreError(Exception):
    """The store cannot be used. The message is one line: the cause, then the next step."""
