"""Failures that a person or a model can act on."""

NOT_UNICODE = (
    "The text is not valid Unicode: it holds a lone surrogate, or bytes that are not UTF-8. "
    "Remove them and send it again."
)
FAR_TOO_LARGE = (
    "The request is far over the limits (1 MB for a memory, 64 kB for a query). "
    "Shorten or split it."
)


class SignetError(Exception):
    """A refusal or failure. Its message is one line: the cause, then the next step."""


class Forbidden(SignetError):
    """The caller's token does not allow it."""
