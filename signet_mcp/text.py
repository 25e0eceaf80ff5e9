"""Text as it comes from files and goes to terminals. Standard library only."""

import codecs
import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def decode_text(data: bytes) -> str:
    """UTF-8, or what a byte order mark says. Raises UnicodeError."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16")
    return data.decode("utf-8-sig")


def printable(text: str) -> str:
    """Spell out control characters, so that stored text cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def storable(name: object) -> str:
    """A file's name may hold bytes that are not UTF-8, which the store refuses."""
    return str(name).encode("utf-8", "backslashreplace").decode()


def unbroken(text: str) -> str:
    """For a label, which must not start a line of its own and so pass for another row."""
    return " ".join(text.splitlines())


def one_line(text: str, limit: int) -> str:
    line = " ".join(text[: limit * 4].split())
    return line if len(line) <= limit and len(text) <= limit * 4 else f"{line[: limit - 1]}…"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"
