"""Reading a `.env` file. Messages give line numbers, never a line's text."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

from dotenv.parser import Binding, parse_stream

from signet_mcp.errors import SignetError
from signet_mcp.secrets.vault import NAME
from signet_mcp.text import decode_text

MAX_FILE_BYTES = 1024 * 1024
MAX_EXPANSION = 64 * 1024
REFERENCE = re.compile(r"\$\{(\w+)\}")
SINGLE_QUOTED = re.compile(r"[^=]*=\s*'")
FALSE_QUOTES = ("`", "“", "‘")


@dataclass
class EnvFile:
    values: dict[str, str] = field(default_factory=dict, repr=False)
    warnings: list[str] = field(default_factory=list)


def read_env_file(path: Path) -> EnvFile:
    """One bad line refuses the file: after a lost quote, parts of a value would pass for names."""
    found = EnvFile()
    for binding in parse_stream(io.StringIO(_read_text(path), newline=None)):
        if binding.error or (binding.value and not NAME.fullmatch(binding.key or "")):
            raise SignetError(
                f"Line {_line(binding)} of {path} is not NAME=value, so nothing was imported. "
                "Close its quotes, quote a value that spans lines, or start the line with #."
            )
        if binding.key is not None:
            notes = _assign(found.values, binding.key, binding)
            found.warnings += [f"Line {_line(binding)}: {note}." for note in notes]
    return found


def _assign(values: dict[str, str], name: str, binding: Binding) -> list[str]:
    """Add a line's value, and return what a person should know about how it was read."""
    value, notes = binding.value or "", []
    if not value.strip():
        values.pop(name, None)
        return ["skipped, as it has no value"]
    if not SINGLE_QUOTED.match(binding.original.string):
        value = _expanded(value, values, binding)
        if "${" in value or "$(" in value:
            notes.append(f"{name} refers to something outside the file, and was kept as written")
    if value.startswith(FALSE_QUOTES):
        notes.append(f"only ' and \" are quotes, so the marks around {name} are part of its value")
    if name in values:
        notes.append(f"{name} is set again, and the later value was used")
    values[name] = value
    return notes


def _expanded(value: str, values: dict[str, str], binding: Binding) -> str:
    """Each line can double the one before, so the size is worked out first."""
    if sum(len(values.get(name, "")) for name in REFERENCE.findall(value)) > MAX_EXPANSION:
        raise SignetError(
            f"Line {_line(binding)} refers to more than 64 kB of other values, so nothing was "
            "imported. Put its value in single quotes, or remove it."
        )
    return REFERENCE.sub(lambda match: values.get(match[1], match[0]), value)


def _line(binding: Binding) -> int:
    """The parser counts from the blank lines before an assignment."""
    text = binding.original.string
    return binding.original.line + text.count("\n", 0, len(text) - len(text.lstrip()))


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise SignetError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_FILE_BYTES:
        raise SignetError(f"{path} is over the limit of 1 MB. Check that it is a .env file.")
    try:
        return decode_text(content)
    except UnicodeDecodeError:
        # Guessing a code page would store a password that looks right and is not.
        raise SignetError(f"{path} is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
