"""`.sigignore`: gitignore rules for the files that Signet leaves alone."""

import codecs
import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from signet_sync.harnesses import textfile

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

IGNORE_FILE = ".sigignore"


class IgnoreRules:
    """The rules as they stand now. Make another to see a later edit."""

    def __init__(self, *files: Path) -> None:
        """Later files take precedence, and any may be missing."""
        lines = [line for file in files for line in _lines(file) if _is_pattern(line)]
        self._spec = _compile(lines) if lines else None

    def ignores(self, path: PurePath, *, is_folder: bool = False) -> bool:
        """`path` is relative. As in git, nothing comes back from under an ignored folder."""
        if self._spec is None:
            return False
        folders = [f"{folder.as_posix()}/" for folder in path.parents[:-1]]
        return any(map(self._spec.match_file, [*folders, path.as_posix() + "/" * is_folder]))

    def verdict(self, name: str) -> bool | None:
        """Whether the rules ignore `name` (a folder's ends in "/"), or None if they do not say."""
        return None if self._spec is None else self._spec.check_file(name).include


def _lines(file: Path) -> list[str]:
    content = textfile.read(file) or b""
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return content.decode("utf-16" if is_wide else "utf-8-sig", "replace").splitlines()


def _is_pattern(line: str) -> bool:
    """Git skips a line that it cannot read, and obeys the rest."""
    with suppress(ValueError, re.error):
        _compile([line])
        return True
    return False


def _compile(lines: list[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec  # Most workspaces have no rules.

    return GitIgnoreSpec.from_lines(lines)
