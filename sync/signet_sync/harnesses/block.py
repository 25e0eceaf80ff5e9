"""The block that Signet manages inside a harness's instruction file."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile
from signet_sync.harnesses.textfile import Text

_BEGIN = "<!-- signet:begin {checksum} (generated: edit the files in your Signet workspace) -->"
_END = "<!-- signet:end -->"
_MARKER = re.compile(r"^<!-- signet:(?:begin (?P<checksum>\w+) .*|end )-->[ \t\r]*$", re.MULTILINE)
_LOOKALIKE = re.compile(r"<!--(?=\s*signet:)", re.IGNORECASE)
_ATTEMPTS = 3


@dataclass(frozen=True)
class Block:
    text: str
    edited: bool
    """Someone changed `text` since Signet wrote it: set it aside before writing again."""


@dataclass(frozen=True)
class _Parts:
    file: Text
    before: str
    block: Block | None = None
    after: str = ""


def read_block(path: Path) -> Block | None:
    return _split(textfile.read(path), path).block


def write_block(path: Path, text: str, set_aside: Callable[[str], None] | None = None) -> bool:
    """Make the block hold `text`, or with no text remove it. Returns whether the file changed."""
    for _ in range(_ATTEMPTS):
        before = textfile.read(path)
        after = with_block(before, text, path)
        if after == before:
            return False
        if set_aside and (block := _split(before, path).block) and block.edited:
            set_aside(block.text)
        if textfile.replace(path, before, after):
            return True
    raise SyncError(f"{path} keeps changing, so it was left alone. Stop what is writing to it.")


def users_text(path: Path) -> str:
    """What the file says outside the block."""
    parts = _split(textfile.read(path), path)
    return parts.before + parts.after


def with_block(content: bytes | None, text: str, path: Path) -> bytes | None:
    """A file's content with its block holding `text`. None is a file that does not exist.

    One line end is put before a block that joins an existing file, and goes with it. So removal
    gives back the same bytes, and tells a file that was empty from one that was not there.
    """
    parts = _split(content, path)
    body = _LOOKALIKE.sub("&lt;!--", _normalised(text))
    if not body:
        return _without_block(parts) if parts.block else content
    if parts.block == Block(body, edited=False):
        return content
    gap = "\n" if content is not None and not parts.block else ""
    block = f"{_BEGIN.format(checksum=_checksum(body))}\n{body}\n{_END}\n"
    return parts.file.encode(parts.before + gap + block + parts.after)


def _without_block(parts: _Parts) -> bytes | None:
    if not (parts.before or parts.after):
        return None
    before = parts.before.removesuffix("\n")
    if parts.after and before and not before.endswith("\n"):
        before = parts.before
    return parts.file.encode(before + parts.after)


def _split(content: bytes | None, path: Path) -> _Parts:
    file = Text.decode(content or b"", path)
    markers = list(_MARKER.finditer(file.body))
    if not markers:
        return _Parts(file, file.body)
    if [bool(marker["checksum"]) for marker in markers] != [True, False]:
        raise SyncError(
            f"The Signet block in {path} has a marker missing or repeated. "
            "Delete what is left of the block, and it will be written again."
        )
    begin, end = markers
    text = _normalised(file.body[begin.end() : end.start()])
    block = Block(text, edited=_checksum(text) != begin["checksum"])
    return _Parts(file, file.body[: begin.start()], block, file.body[end.end() + 1 :])


def _normalised(text: str) -> str:
    """Neither git's line ends nor an editor's trimming counts as an edit."""
    lines = text.replace("\0", "").encode(errors="replace").decode().splitlines()
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
