"""Files exported from Discord, as a source. It needs no bot, and makes no network call."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.sources.discord.conversations import LINKS, Message, conversations
from signet_sync.sources.discord.export_files import Channel, Files, open_files
from signet_sync.sources.remote import KEPT
from signet_sync.sources.source import Document, Listing, SourceUnavailable

MOST_PROBLEMS = 10
NO_EXPORT = "Give Discord's data package, or DiscordChatExporter's JSON or CSV files."


class ExportSource:
    noun = "conversation"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._documents: dict[str, Document] = {}

    def check(self) -> None:
        """Raises SyncError, so that what is no export is not added."""
        with open_files(self._path) as files:
            next(self._pages(files, {}, {}))

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        """A page for each channel whose files have changed."""
        if known and not self._path.exists():  # People delete a download once it is imported.
            return
        try:
            with open_files(self._path) as files:
                yield from self._pages(files, known, json.loads(cursor or "{}"))
        except SyncError as error:
            raise SourceUnavailable(f"{str(error).rstrip('.')}. {KEPT}") from error

    def read(self, keys: Sequence[str]) -> Iterator[Document | SyncError]:
        return (self._documents[key] for key in keys)

    def address(self, key: str) -> str:
        return str(self._path / key)

    def watched(self) -> list[Path]:
        return [self._path]

    def is_affected_by(self, path: Path) -> bool:
        return True

    def _pages(
        self, files: Files, known: Mapping[str, str], stamped: dict[str, str]
    ) -> Iterator[Listing]:
        stored: dict[str, list[str]] = {}
        for key in known:
            stored.setdefault(key.partition("/")[0], []).append(key)
        problems: list[str] = []
        stamps: dict[str, str] = {}
        for id, parts in self._channels(files, problems).items():
            stamp = _digest([(name, files.stamps[name], about) for name, about in parts.items()])
            # A file that cannot be read may hold a part of any channel.
            if stamp != stamped.get(id) and not (problems and id in stored):
                try:
                    self._documents = self._read(files, id, parts)
                except SyncError as error:
                    problems.append(str(error))
                    continue
                items = {key: _digest(each) for key, each in self._documents.items()}
                yield Listing(items, gone=[key for key in stored.get(id, []) if key not in items])
                stamped[id] = stamp
            stamps[id] = stamped.get(id, "")
        if not stamps:
            raise SyncError(problems[0] if problems else f"{self._path} is no export. {NO_EXPORT}")
        self._documents = {}
        gone = [] if problems else [key for id in stored.keys() - stamps for key in stored[id]]
        if (more := len(problems) - MOST_PROBLEMS) > 0:
            problems[MOST_PROBLEMS:] = [f"{more:,} more files cannot be read."]
        yield Listing({}, gone=gone, cursor=json.dumps(stamps), problems=problems)

    def _channels(self, files: Files, problems: list[str]) -> dict[str, dict[str, Channel]]:
        """Each channel's files. It may have been exported in parts, or more than once."""
        channels: dict[str, dict[str, Channel]] = {}
        for name in files.stamps:
            try:
                if channel := files.channel(name):
                    channels.setdefault(_digest(channel.link or name), {})[name] = channel
            except SyncError as error:
                problems.append(_problem(name, error))
        return channels

    def _read(self, files: Files, id: str, parts: dict[str, Channel]) -> dict[str, Document]:
        exports: list[tuple[str, list[Message], str]] = []
        for name, channel in parts.items():
            try:
                exports.append((*files.messages(name, channel), name))
            except SyncError as error:
                raise SyncError(_problem(name, error)) from error
        # The latest export's wording wins.
        exports.sort(key=lambda export: export[0])
        by_id = {each.id: each for _, messages, _ in exports for each in messages if each.text}
        channel = parts[name := exports[-1][2]]
        found = conversations(
            map(by_id.__getitem__, sorted(by_id)), channel.title, channel.is_thread
        )
        return {
            f"{id}/{each.first}": replace(
                each.document(),
                link=f"{LINKS}{channel.link}/{each.first}" if channel.link else files.place(name),
            )
            for each in found
        }


def _problem(name: str, error: SyncError) -> str:
    return f"{name} was not read: {error}."


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode(errors="replace")).hexdigest()[:16]
