"""Failures that a person or a model can act on."""

NOT_UNICODE = (
    "The text is not valid Unicode: it holds a lone surrogate, or bytes that are not UTF-8. "
    "Remove them and send it again."
)


class SignetError(Exception):
    """A refusal or failure. Its message is one line: the cause, then the next step."""
