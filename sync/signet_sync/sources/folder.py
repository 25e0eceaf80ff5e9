"""A folder, an Obsidian vault or a single document on this machine."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.ignore import IgnoreRules
from signet_sync.sources.formats import READERS, read_markdown
from signet_sync.sources.source import Chunk, Document, Listing, SourceUnavailable

MAX_DOCUMENT_BYTES = 100 * 1024 * 1024
IGNORE_FILES = (".gitignore", ".sigignore")

# Folders of installed or generated files, known by their name, by a file inside, or by both their
# name and a build file beside them.
_GENERATED_NAMES = {
    *("node_modules", "bower_components", "jspm_packages", "site-packages", "dist-packages"),
    *("__pycache__", "__pypackages__", "venv", "htmlcov", "DerivedData"),
}
_GENERATED_ENDINGS = (".egg-info", ".dist-info")
_MARKS_INSIDE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")
_MARKS_BESIDE = {
    "vendor": ("go.mod", "composer.json", "Gemfile", "Cargo.toml"),
    "target": ("Cargo.toml", "pom.xml", "build.sbt"),
    "dist": ("package.json", "pyproject.toml", "setup.py"),
    "build": ("package.json", "pyproject.toml", "setup.py", "build.gradle", "build.gradle.kts"),
    "coverage": ("package.json",),
    "_build": ("mix.exs", "conf.py", "dune-project"),
    "_site": ("_config.yml",),
    "deps": ("mix.exs",),
    "Pods": ("Podfile",),
}
# Part of a Markdown file's fingerprint. Changing it has every note read again.
MARKDOWN_READER = "2"

# A folder, as a key prefix, and the ignore rules that stand in it.
Rules = list[tuple[str, IgnoreRules]]


class FolderSource:
    """The rules in `ignore_file` apply as if they stood at the top of the folder."""

    noun = "file"

    def __init__(self, location: Path, ignore_file: Path) -> None:
        self._location = location
        self._ignore_file = ignore_file

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        yield self.listing(known)

    def listing(self, known: Mapping[str, str]) -> Listing:
        try:
            found = self._location.stat()
            if self._location.is_file():
                return Listing({"": _fingerprint(self._location.name, found)})
            listing = Listing({}, identity=f"{found.st_dev}:{found.st_ino}")
            self._walk(self._location, "", [("", IgnoreRules(self._ignore_file))], listing)
        except SyncError as error:
            raise SourceUnavailable(str(error)) from error
        except OSError as error:
            raise SourceUnavailable(
                f"{self._location} cannot be read ({error.strerror}), so what it gave is kept. "
                "Bring it back, or remove the source."
            ) from error
        return listing

    def read(self, keys: Sequence[str]) -> Iterator[Document | SyncError]:
        for key in keys:
            try:
                yield self._document(key)
            except SyncError as error:
                if not self._location.exists():  # Unmounted half way: its files are not at fault.
                    self.listing({})
                yield error

    def address(self, key: str) -> str:
        return str(self._location / key)

    def watched(self) -> list[Path]:
        return [self._location, self._ignore_file]

    def is_affected_by(self, path: Path) -> bool:
        """Git and editors write to their hidden folders all the time."""
        if path.name in IGNORE_FILES or not path.is_relative_to(self._location):
            return True
        return not any(part.startswith(".") for part in path.relative_to(self._location).parts)

    def _document(self, key: str) -> Document:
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
        if reader is read_markdown:
            document = _named(document, path.stem)
        title, time = document.title or path.stem, document.time or modified
        return replace(document, title=title, time=time, note=path.stem)

    def _walk(self, folder: Path, prefix: str, rules: Rules, listing: Listing) -> None:
        own = [folder / name for name in IGNORE_FILES if (folder / name).is_file()]
        rules = [*rules, (prefix, IgnoreRules(*own))] if own else rules
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            # No link is followed: one leads out of the folder, or to something listed anyway.
            is_folder = entry.is_dir(follow_symlinks=False)
            key = prefix + entry.name + "/" * is_folder
            if entry.name.startswith(".") or not (is_folder or _is_document(entry)):
                continue
            if is_ignored := _verdict(key, rules):
                continue
            try:
                key.encode()
                if not is_folder:
                    listing.items[key] = _fingerprint(entry.name, entry.stat())
                elif is_ignored is None and _is_generated(Path(entry.path)):
                    listing.skipped.append(key)
                else:
                    self._walk(Path(entry.path), key, rules, listing)
            except (OSError, UnicodeError):
                listing.unreadable.append(key.encode(errors="backslashreplace").decode())


def _named(note: Document, name: str) -> Document:
    """A note's name is its title in Obsidian, so it is found by that even when it says nothing."""
    names = list(dict.fromkeys(filter(None, [name, note.title])))
    if note.chunks and note.properties is None and _is_in_title(name, note.title):
        return note
    properties = note.properties or Chunk("", "1")
    named = replace(properties, text="\n".join([*names, properties.text]).strip())
    # Last, because the first chunk carries the aliases, and must stay as it was.
    return replace(note, chunks=[*note.chunks, named])


def _is_in_title(name: str, title: str | None) -> bool:
    words = re.findall(r"[^\W\d_]+", name.casefold())
    return not title or name in ("index", "README") or all(w in title.casefold() for w in words)


def _is_generated(folder: Path) -> bool:
    return (
        folder.name in _GENERATED_NAMES
        or folder.name.endswith(_GENERATED_ENDINGS)
        or any((folder / mark).exists() for mark in _MARKS_INSIDE)
        or any((folder.parent / mark).exists() for mark in _MARKS_BESIDE.get(folder.name, ()))
    )


def _is_document(entry: os.DirEntry[str]) -> bool:
    return entry.is_file(follow_symlinks=False) and Path(entry.name).suffix.lower() in READERS


def _fingerprint(name: str, found: os.stat_result) -> str:
    reader = [MARKDOWN_READER] if READERS.get(Path(name).suffix.lower()) is read_markdown else []
    # The change time catches an edit that keeps the size and puts the modification time back.
    return ":".join(map(str, [found.st_size, found.st_mtime_ns, found.st_ctime_ns, *reader]))


def _verdict(key: str, rules: Rules) -> bool | None:
    """Whether it is ignored, or None if no rule says. The innermost file decides, as in git."""
    verdicts = (each.verdict(key.removeprefix(at)) for at, each in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), None)
