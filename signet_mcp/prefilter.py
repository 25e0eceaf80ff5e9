"""A first look at a tool call, so that most of them need no leader.

For each tool event the leader keeps a file with a group of words on each line. A payload that holds
every word of some line is worth asking about. This runs on every tool call, so it imports nothing
that a bare Python has not loaded already.
"""

import os

_LETTERS = bytes(c | 32 if chr(c).isalpha() and c < 128 else 32 for c in range(256))


def path_of(workspace: str, event: str) -> str:
    return os.path.join(workspace, ".run", f"{event}.words")  # noqa: PTH118


def line_for(texts: list[str]) -> bytes:
    """JSON may escape what is not ASCII, so such a text cannot be asked for."""
    return b" ".join(sorted({w for text in texts if text.isascii() for w in _words(text.encode())}))


def may_matter(workspace: str, event: str, payload: bytes) -> bool:
    try:
        with open(path_of(workspace, event), "rb") as file:  # noqa: PTH123
            lines = file.read().splitlines()
    except OSError:
        return True
    if not lines:
        return False
    # As it stands, and with JSON's escapes for white space taken out.
    present = {*_words(payload), *_words(payload.replace(b"\\n", b" ").replace(b"\\t", b" "))}
    return any(present.issuperset(line.split()) for line in lines)


def _words(text: bytes) -> list[bytes]:
    return text.translate(_LETTERS).split()
