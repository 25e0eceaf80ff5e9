"""The files of Discord's data package and of DiscordChatExporter, read into channels."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote

from signet_sync.dates import parse_date
from signet_sync.decoding import decode, encoding_of
from signet_sync.errors import SyncError
from signet_sync.imports.tables import DELIMITERS, MOST_ROWS_ABOVE
from signet_sync.sources.discord.conversations import (
    Message,
    name_in,
    snowflake,
    snowflake_at,
    text_of,
    title_of,
)
from signet_sync.sources.folder import MAX_DOCUMENT_BYTES
from signet_sync.transcripts.records import Record, identifier, record, records, string
from signet_sync.transcripts.streams import UNREADABLE, Archive, is_zip

OPENING_BYTES = 32 * 1024
# The package's top folders are named in the account's language. Those below them are not.
_PACKAGE_FILE = re.compile(r"(?:^|/)c?([0-9]{1,20})/messages\.(?:json|csv)$", re.IGNORECASE)
_PACKAGE_TOP = re.compile(r"README.*|(?:index|channel|messages)\.(?:json|csv)", re.IGNORECASE)
_EXPORTER_JSON = re.compile(r'"(guild|channel)"\s*:\s*(?=\{)')
_EXPORTER_OPENING = re.compile(r'\ufeff?\s*\{\s*"guild"\s*:\s*\{')
_EXPORTER_COLUMNS = {"authorid", "author", "date", "content"}
# It writes a type that it has no name for as a number. An unknown name is read, so as to lose none.
_NOTICE = re.compile(
    r"Recipient\w+|Call|Channel\w+|GuildMemberJoin|ThreadCreated|PollResult|(?!(?:0|19|20|23)$)\d+"
)


@dataclass(frozen=True)
class Channel:
    # "GUILD/CHANNEL", as in Discord's links. None for a file that has no ids.
    link: str | None
    title: str
    is_thread: bool = False
    # Who asked for the data package, which holds no one else's messages.
    owner: str | None = None


class Files:
    """The JSON and CSV files of a folder or a ZIP archive, or one such file."""

    def __init__(self, path: Path, archive: Archive | None) -> None:
        self._path, self._archive = path, archive
        # A channel's file is known by the name of its folder, so that is part of every name.
        self._root = path.parent if path.is_dir() else path.parent.parent
        self._owner: str | None = None
        self._labels: dict[str, Record] = {}
        # Name -> what changes whenever the file does.
        self.stamps = dict(sorted(self._archived(archive) if archive else self._on_disk(path)))

    def channel(self, name: str) -> Channel | None:
        """None if the file is no export of a channel. Raises SyncError."""
        if found := _PACKAGE_FILE.search(name):
            return self._package_channel(PurePosixPath(name).parent, found[1])
        opening = self._bytes(name, OPENING_BYTES)
        if not opening:  # As it is while it is being written again.
            raise SyncError("it is empty; export it again")
        text = opening.decode(encoding_of(opening), errors="replace")
        if name.lower().endswith(".csv"):
            title = re.sub(r" \[\d+\]", "", PurePosixPath(name).stem)
            return Channel(None, title) if _header(text, _EXPORTER_COLUMNS) else None
        return _exporter_channel(text)

    def messages(self, name: str, channel: Channel) -> tuple[str, list[Message]]:
        """When they were exported, if the file says, and the messages. Raises SyncError."""
        text = self._text(name)
        if name.lower().endswith(".csv"):
            rows = _table(text, {"id", "contents"} if channel.owner else _EXPORTER_COLUMNS)
        elif channel.owner:
            rows = _package_rows(_json(text))
        else:
            return _exporter_messages(text)
        if channel.owner:
            return "", [_package_message(place, row, channel.owner) for place, row in rows]
        return "", list(_exporter_rows(rows))

    def place(self, name: str) -> str:
        return str((self._path if self._archive else self._root) / name)

    def _package_channel(self, folder: PurePosixPath, number: str) -> Channel:
        about = self._optional(f"{folder}/channel.json")
        if (index := str(folder.parent / "index.json")) not in self._labels:
            self._labels[index] = self._optional(index)
        if self._owner is None:
            accounts = (self._optional(n) for n in self.stamps if n.endswith("/user.json"))
            names = (name_in(each, "global_name", "username") for each in accounts)
            self._owner = next(filter(None, names), "Account owner")
        guild = record(about.get("guild"))
        title = title_of(name_in(guild, "name"), name_in(about, "name")) if guild else ""
        return Channel(
            f"{snowflake(guild.get('id')) or '@me'}/{number}",
            title or name_in(self._labels[index], number) or name_in(about, "name") or number,
            is_thread="THREAD" in string(about.get("type")) or about.get("type") in (10, 11, 12),
            owner=self._owner,
        )

    def _optional(self, name: str) -> Record:
        is_there = name in self.stamps if self._archive else (self._root / name).is_file()
        try:
            return record(_json(self._text(name))) if is_there else {}
        except SyncError as error:
            raise SyncError(f"{name}: {error}") from error

    def _text(self, name: str) -> str:
        data = self._bytes(name, MAX_DOCUMENT_BYTES + 1)
        if len(data) > MAX_DOCUMENT_BYTES:
            raise SyncError("it is over the limit of 100 MB; export it with `--partition 50mb`")
        return decode(data)

    def _bytes(self, name: str, most: int) -> bytes:
        try:
            with self._open(name) as file:
                return file.read(most)
        except UNREADABLE as error:
            cause = getattr(error, "strerror", None) or error
            raise SyncError(f"it cannot be read ({cause})") from error

    def _open(self, name: str) -> IO[bytes]:
        return self._archive.open(name) if self._archive else (self._root / name).open("rb")

    def _archived(self, archive: Archive) -> Iterator[tuple[str, str]]:
        for each in archive.members.values():
            if _is_data(each.filename):
                yield each.filename, f"{each.file_size}:{each.CRC}"

    def _on_disk(self, path: Path) -> Iterator[tuple[str, str]]:
        walk = (
            os.walk(path, onerror=_raise)
            if path.is_dir()
            else [(str(path.parent), [], [path.name])]
        )
        for folder, _, names in walk:
            for file in (Path(folder, name) for name in names if _is_data(name)):
                if file.is_file():
                    found = file.stat()
                    stamp = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}"
                    yield str(file.relative_to(self._root)), stamp


@contextmanager
def open_files(path: Path) -> Iterator[Files]:
    """Raises SyncError."""
    try:
        if path.is_file() and is_zip(path):
            with path.open("rb") as file:
                yield Files(path, Archive(file))
        else:
            yield Files(path, None)
    except (*UNREADABLE, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or was not downloaded whole"
        raise SyncError(f"{path} cannot be read ({cause})") from error


def is_export(path: Path) -> bool:
    """Whether it is an export, or a folder of nothing else, which could not be meant as notes."""
    with suppress(SyncError, OSError):
        return _is_export_folder(path) if path.is_dir() else _holds_a_channel(path)
    return False


def _is_export_folder(folder: Path) -> bool:
    entries = [each for each in folder.iterdir() if not each.name.startswith(".")]
    if all(each.is_dir() or _PACKAGE_TOP.fullmatch(each.name) for each in entries):
        found = chain.from_iterable(folder.glob(f"{'*/' * n}messages.*") for n in range(3))
        return any(_PACKAGE_FILE.search(str(each)) for each in found)
    # DiscordChatExporter keeps a channel's media in a folder beside its file.
    files = [each for each in entries if not each.name.endswith("_Files")]
    return all(each.is_file() and _holds_a_channel(each) for each in files)


def _holds_a_channel(path: Path) -> bool:
    with open_files(path) as files:
        for name in files.stamps:
            with suppress(SyncError):
                if files.channel(name):
                    return True
    return False


def _raise(error: OSError) -> None:
    raise error


def _is_data(name: str) -> bool:
    file = PurePosixPath(name)
    return file.suffix.lower() in (".json", ".csv") and not file.name.startswith(".")


def _json(text: str, **options: Any) -> Any:
    try:
        return json.loads(text, strict=False, **options)
    except (ValueError, RecursionError) as error:
        where = f" at line {error.lineno}" if isinstance(error, json.JSONDecodeError) else ""
        raise SyncError(f"it is cut short or is not JSON{where}; export it again") from error


def _exporter_channel(opening: str) -> Channel | None:
    parts: dict[str, Record] = {}
    for found in list(_EXPORTER_JSON.finditer(opening))[:4]:
        with suppress(ValueError, RecursionError):
            parts.setdefault(found[1], json.JSONDecoder().raw_decode(opening, found.end())[0])
    guild, channel = parts.get("guild"), parts.get("channel", {})
    if guild is None or "category" not in channel or not snowflake(channel.get("id")):
        if _EXPORTER_OPENING.match(opening):
            raise SyncError('its "guild" or "channel" is damaged; export it again')
        return None
    is_thread = "Thread" in string(channel.get("type"))
    names = [name_in(channel, "category")] * is_thread + [name_in(channel, "name")]
    key = f"{snowflake(guild.get('id')) or '@me'}/{snowflake(channel['id'])}"
    return Channel(key, title_of(name_in(guild, "name"), *names), is_thread)


def _exporter_messages(text: str) -> tuple[str, list[Message]]:
    export = record(_json(text, object_hook=_without_bulk))
    if not isinstance(export.get("messages"), list):
        raise SyncError('it has no list of "messages"; export it again')
    messages: dict[int, Message] = {}
    rows = [(snowflake(record(row).get("id")), n, row) for n, row in enumerate(export["messages"])]
    for number, at, row in sorted(rows):
        if not number or not isinstance(row.get("content"), str) or "type" not in row:
            raise SyncError(
                f'message {at + 1} lacks its "id", "type" or "content"; export it again'
            )
        is_notice = _NOTICE.fullmatch(identifier(row["type"]))
        if not is_notice and (said := text_of(row, _mentioned(row))):
            earlier = messages.get(snowflake(record(row.get("reference")).get("messageId")))
            messages[number] = Message(
                number,
                name_in(row.get("author"), "nickname", "name") or "Unknown",
                said,
                is_edited=bool(row.get("timestampEdited")),
                reply_to=earlier and replace(earlier, reply_to=None),
            )
    exported = ""
    with suppress(SyncError):
        exported = parse_date(string(export.get("exportedAt"))).isoformat()
    return exported, list(messages.values())


def _without_bulk(value: Record) -> Record:
    """Most of a file is each author's roles and each reaction's users, again and again."""
    for name in ("roles", "reactions", "inlineEmojis", "avatarUrl"):
        value.pop(name, None)
    return value


def _mentioned(row: Record) -> dict[str, str]:
    people = records(row.get("mentions"))
    return {f"@{snowflake(each.get('id'))}": name_in(each, "nickname", "name") for each in people}


def _exporter_rows(rows: Iterator[tuple[str, Record]]) -> Iterator[Message]:
    """Its CSV has no ids, so each is made from the message's time."""
    for count, (place, row) in enumerate(rows):
        try:
            number = snowflake_at(parse_date(row["date"])) + count % 2**22
        except SyncError as error:
            raise SyncError(f"{place} has no clear date; export the channel as JSON") from error
        if number >= 2**64:
            raise SyncError(f"{place} is dated far in the future; export the channel as JSON")
        said = _with_files(row["content"], string(row.get("attachments")).split(","))
        yield Message(number, name_in(row, "author") or "Unknown", said)


def _package_rows(value: object) -> Iterator[tuple[str, Record]]:
    if not isinstance(value, list):
        raise SyncError("it is not a list of messages; unpack the package again")
    for number, row in enumerate(value, 1):
        yield f"message {number}", {name.lower(): each for name, each in record(row).items()}


def _package_message(place: str, row: Record, owner: str) -> Message:
    """Its "Timestamp" has no zone, so the time comes from the id."""
    if not (number := snowflake(row.get("id"))) or not isinstance(
        row.get("contents", 0), str | None
    ):
        raise SyncError(f'{place} lacks its "ID" or "Contents"; unpack the package again')
    return Message(
        number, owner, _with_files(row["contents"], string(row.get("attachments")).split())
    )


def _with_files(content: object, links: list[str]) -> str:
    names = [unquote(link.partition("?")[0].rpartition("/")[2]).strip() for link in links]
    return text_of({"content": content, "attachments": [{"filename": n} for n in names if n]}, {})


def _table(text: str, needed: set[str]) -> Iterator[tuple[str, Record]]:
    csv.field_size_limit(max(len(text), csv.field_size_limit()))
    if not (found := _header(text, needed)):
        raise SyncError(f"it has no columns named {' and '.join(sorted(needed))}; export it again")
    delimiter, above, header = found
    lines = io.StringIO(text.split("\n", above)[-1] if text.count("\n") >= above else "")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for cells in reader:
            place = f"line {above + reader.line_num}"
            if any(cell.strip() for cell in cells[len(header) :]):
                raise SyncError(f"{place} has more cells than the header; export it again")
            if any(cell.strip() for cell in cells) and _names(cells) != header:
                yield place, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))
    except csv.Error as error:
        place = f"line {above + reader.line_num}"
        raise SyncError(f"{place} has a quotation mark out of place; export it again") from error


def _header(text: str, needed: set[str]) -> tuple[str, int, list[str]] | None:
    """The delimiter, the header's line number and its names."""
    for number, line in enumerate(text[:OPENING_BYTES].split("\n")[:MOST_ROWS_ABOVE], 1):
        for delimiter in DELIMITERS:
            if needed <= set(names := _names(line.split(delimiter))):
                return delimiter, number, names
    return None


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell).lower() for cell in cells]
