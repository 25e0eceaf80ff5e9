"""Failures of other programs' files and services."""


class SyncError(Exception):
    """A file cannot be read or changed. The message is one line: the cause, then the next step."""
