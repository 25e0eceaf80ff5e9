"""A folder, an Obsidian vault or a single document on this machine."""

import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.ignore import IgnoreRules
from signet_sync.sources.formats import READERS
from signet_sync.sources.source import Document, Listing, SourceUnavailable

MAX_DOCUMENT_BYTES = 100 * 1024 * 1024
IGNORE_FILES = (".gitignore", ".sigignore")

# A folder, as a key prefix, and the ignore rules that stand in it.
Rules = list[tuple[str, IgnoreRules]]


class FolderSource:
    """The rules in `ignore_file` apply as if they stood at the top of the folder."""

    def __init__(self, location: Path, ignore_file: Path) -> None:
        self._location = location
        self._ignore_file = ignore_file

    def listing(self) -> Listing:
        try:
            found = self._location.stat()
            if self._location.is_file():
                return Listing({"": _fingerprint(found)}, [], "")
            unreadable: list[str] = []
            rules = [("", IgnoreRules(self._ignore_file))]
            items = dict(self._walk(self._location, "", rules, unreadable))
        except SyncError as error:
            raise SourceUnavailable(str(error)) from error
        except OSError as error:
            raise SourceUnavailable(
                f"{self._location} cannot be read ({error.strerror}), so what it gave is kept. "
                "Bring it back, or remove the source."
            ) from error
        return Listing(items, unreadable, f"{found.st_dev}:{found.st_ino}")

    def read(self, key: str) -> Document:
        path = self._location / key
        reader = READERS.get(path.suffix.lower())
        if reader is None:
            raise SyncError(f"its format is not one of {', '.join(READERS)}")
        try:
            found = path.stat()
            if found.st_size > MAX_DOCUMENT_BYTES:
                raise SyncError("it is over the limit of 100 MB; split it")
            document = reader(path.read_bytes())
        except OSError as error:
            raise SyncError(f"it cannot be read ({error.strerror})") from error
        except RecursionError as error:
            raise SyncError("it nests too deeply") from error
        modified = datetime.fromtimestamp(found.st_mtime, UTC)
        return replace(document, title=document.title or path.stem, time=document.time or modified)

    def address(self, key: str) -> str:
        return str(self._location / key)

    def _walk(
        self, folder: Path, prefix: str, rules: Rules, unreadable: list[str]
    ) -> Iterator[tuple[str, str]]:
        own = [folder / name for name in IGNORE_FILES if (folder / name).is_file()]
        rules = [*rules, (prefix, IgnoreRules(*own))] if own else rules
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            # No link is followed: one leads out of the folder, or to something listed anyway.
            is_folder = entry.is_dir(follow_symlinks=False)
            key = prefix + entry.name + "/" * is_folder
            if entry.name.startswith(".") or not (is_folder or _is_document(entry)):
                continue
            if _is_excluded(key, rules):
                continue
            try:
                key.encode()
                if is_folder:
                    yield from self._walk(Path(entry.path), key, rules, unreadable)
                else:
                    yield key, _fingerprint(entry.stat())
            except (OSError, UnicodeError):
                unreadable.append(key.encode(errors="backslashreplace").decode())


def _is_document(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) and Path(entry.name).suffix.lower() in READERS


def _fingerprint(found: os.stat_result) -> str:
    # The change time catches an edit that keeps the size and puts the modification time back.
    return f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"


def _is_excluded(key: str, rules: Rules) -> bool:
    """The innermost file that has a say decides, as in git."""
    verdicts = (each.verdict(key.removeprefix(at)) for at, each in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)
