"""Failures that a person or a model can act on."""


class SignetError(Exception):
    """A refusal or failure. Its message is one line: the cause, then the next step."""
