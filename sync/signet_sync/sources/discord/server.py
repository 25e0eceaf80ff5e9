"""A Discord server, or one channel of it, read by a bot.

Discord has no list of what changed. A poll reads the end of each channel that is in use, and a full
walk, now and then, reads everything again.
"""

import json
import re
import time
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.sources.discord.api import (
    CONNECT,
    HISTORY,
    MANAGE_THREADS,
    TOKEN_NAMES,
    VIEW,
    Api,
    Membership,
    Refused,
)
from signet_sync.sources.discord.conversations import (
    LINKS,
    Conversation,
    Message,
    conversations,
    name_in,
    snowflake,
    text_of,
    time_of,
    title_of,
)
from signet_sync.sources.remote import KEPT, Access, RateLimited, RemoteSource
from signet_sync.sources.source import Listing, SourceUnavailable
from signet_sync.transcripts.records import Record, record, records, string

PREFIX = "discord:"
PAGE = 100
DAY_SECONDS = 24 * 3600
# A server with more conversations than this is walked in full once a week, not once a day.
LARGE = 10_000
MOST_NAMED = 5

TEXT, VOICE, CATEGORY, NEWS, STAGE, FORUM, MEDIA = 0, 2, 4, 5, 13, 15, 16
THREADS = (10, 11, 12)
WITH_MESSAGES, WITH_THREADS = (TEXT, VOICE, NEWS, STAGE, *THREADS), (TEXT, NEWS, FORUM, MEDIA)
# Messages, replies, and a bot's answers to commands. The rest are notices, such as a pin.
SPOKEN, THREAD_STARTER = (0, 19, 20, 23), 21
_PERMISSIONS = {VIEW: "View Channel", HISTORY: "Read Message History", CONNECT: "Connect"}
_KEY = re.compile(r"([0-9]{1,20})/([0-9]{1,20})")
_LOCATION = re.compile(
    r"(?:discord:)?(?:https://(?:\w+\.)?discord(?:app)?\.com/channels/)?"
    r"([0-9]{1,20})(?:/([0-9]{1,20})(?:/[0-9]{1,20})?)?/?"
)


class DiscordSource(RemoteSource):
    noun = "conversation"

    def __init__(self, location: str, access: Access) -> None:
        super().__init__(location, access)
        guild, _, channel = location.removeprefix(PREFIX).partition("/")
        self.guild, self.channel = snowflake(guild), snowflake(channel)

    @classmethod
    def locate(cls, written: str, cwd: Path) -> str:
        found = _LOCATION.fullmatch(written.strip())
        ids = [snowflake(each) for each in found.groups() if each] if found else []
        if not ids or not all(ids):
            raise SyncError(
                "A Discord source is discord:SERVER_ID, discord:SERVER_ID/CHANNEL_ID, or an "
                "export's path. For the ids, use Copy Link on a server's channel, and give that."
            )
        return PREFIX + "/".join(map(str, ids))

    def check(self) -> None:
        with self._api() as api:
            _Walk(self, api, {}, "").survey()

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        with self._api() as api:
            yield from _Walk(self, api, known, cursor).pages()

    def address(self, key: str) -> str:
        return f"{LINKS}{self.guild}/{key}"

    def _api(self) -> Api:
        if not (token := self.access.secret(TOKEN_NAMES)):
            raise SourceUnavailable(
                f"The vault has no Discord bot token. {KEPT} "
                f"Store one with `signet secret put {TOKEN_NAMES[0]}`."
            )
        return Api(self.access.api_url, token)


@dataclass
class _Mark:
    """How far a channel or a thread has been read."""

    parent: int = 0
    # Its `last_message_id` when it was last read to the end.
    last: int | None = None
    # The full walk that last read it, and where one that was interrupted goes on.
    walk: int = 0
    resume: int = 0
    # Discord counts refusals against an address, so a hidden one waits for the next full walk.
    is_hidden: bool = False


@dataclass
class _Cursor:
    # When the last full walk began, which also names it.
    walk: int = 0
    is_walking: bool = False
    marks: defaultdict[int, _Mark] = field(default_factory=lambda: defaultdict(_Mark))

    @classmethod
    def load(cls, text: str) -> "_Cursor":
        walk, is_walking, marks = json.loads(text or "[0, false, {}]")
        cursor = cls(walk, is_walking)
        cursor.marks.update({int(channel): _Mark(*mark) for channel, mark in marks.items()})
        return cursor

    def dump(self) -> str:
        marks = {channel: astuple(mark) for channel, mark in self.marks.items()}
        return json.dumps([self.walk, self.is_walking, marks], separators=(",", ":"))


class _Lacking(Exception):
    def __init__(self, permission: int) -> None:
        self.permission = permission


class _Walk:
    def __init__(
        self, source: DiscordSource, api: Api, known: Mapping[str, str], cursor: str
    ) -> None:
        self._source, self._api, self._cursor = source, api, _Cursor.load(cursor)
        self._marks = self._cursor.marks
        self._size = len(known)
        # For each channel, the first message of each conversation that is stored.
        self._stored: dict[int, list[int]] = {}
        keys = filter(None, map(_KEY.fullmatch, known))  # An import may have brought others.
        for channel, first in sorted((int(key[1]), int(key[2])) for key in keys):
            self._stored.setdefault(channel, []).append(first)
        self._lacking: dict[int, int] = {}  # Channel -> a permission.

    def survey(self) -> list[Record]:
        """The channels that are wanted and may be read."""
        api, guild, chosen = self._api, self._source.guild, self._source.channel
        try:
            api.require_content_intent()
            self._bot = snowflake(api.one("users/@me", "id")["id"])
            self._member = Membership(api, guild, self._bot)
            self._channels = {each["id"]: each for each in api.many(f"guilds/{guild}/channels")}
        except Refused as refusal:
            raise self._not_a_member() from refusal
        self._names = {f"#{id}": name_in(each, "name") for id, each in self._channels.items()}
        for role in records(self._member.guild["roles"]):
            self._names[f"@&{snowflake(role.get('id'))}"] = name_in(role, "name")
        wanted = [
            each
            for each in (self._chosen() if chosen else self._channels.values())
            if each["type"] in (*WITH_MESSAGES, *WITH_THREADS)
        ]
        for channel in wanted:
            if permission := _missing(self._member, self._holder(channel), channel):
                self._lacking[channel["id"]] = permission
        if readable := [each for each in wanted if each["id"] not in self._lacking]:
            return readable
        causes = " ".join(self._problems()) or (
            f"The Discord bot sees no text channel in {self._source.location}. {KEPT} "
            "Give its role View Channel and Read Message History."
        )
        raise SourceUnavailable(causes)

    def pages(self) -> Iterator[Listing]:
        cursor, now = self._cursor, int(time.time() * 1000)
        interval = DAY_SECONDS * 1000 * (7 if self._size > LARGE else 1)
        if self._source.access.full or (not cursor.is_walking and now - cursor.walk > interval):
            cursor.walk, cursor.is_walking = now, True
            for mark in self._marks.values():
                mark.resume, mark.is_hidden = 0, False
        try:
            for count, page in enumerate(self._read_all(), 1):
                yield page
                # The cursor grows with the threads, so a larger one is saved less often.
                if count % (len(self._marks) // PAGE + 1) == 0:
                    yield self._source.page({}, cursor=cursor.dump())
        except (RateLimited, SourceUnavailable):
            yield self._source.page({}, cursor=cursor.dump())
            raise
        cursor.is_walking = False
        yield self._source.page({}, cursor=cursor.dump(), problems=self._problems())

    def _read_all(self) -> Iterator[Listing]:
        channels = {each["id"]: each for each in self.survey()}
        try:
            active = self._api.one(f"guilds/{self._source.guild}/threads/active", "threads")
        except Refused as refusal:
            raise self._not_a_member() from refusal
        threads = [t for t in self._api.listed(active["threads"]) if _parent(t) in channels]
        listed = channels | {each["id"]: each for each in threads}
        for channel in sorted(listed.values(), key=_last, reverse=True):
            yield from self._guarded(channel["id"], self._read(channel))
        seen = set(listed)
        for id, channel in channels.items():
            if channel["type"] in WITH_THREADS and id in self._marks and id not in self._lacking:
                yield from self._guarded(id, self._read_archives(channel, seen))
        # Channels come before their threads, whose fate they may settle.
        unlisted = {*self._marks, *self._stored} - {*seen, *self._lacking, *self._channels}
        for id in sorted(unlisted, key=lambda id: self._marks[id].parent):
            if id in self._marks:
                yield from self._guarded(id, self._find(id, channels))

    def _guarded(self, id: int, pages: Iterator[Listing]) -> Iterator[Listing]:
        """One channel's fault stops no other. Only Discord's "unknown channel" purges it."""
        try:
            yield from pages
        except _Lacking as lack:
            self._lacking[id] = lack.permission
        except Refused as refusal:
            if not refusal.is_deleted:
                self._lacking[id], self._marks[id].is_hidden = VIEW, True
                return
            ids = [id, *(each for each, mark in self._marks.items() if mark.parent == id)]
            gone = [f"{each}/{first}" for each in ids for first in self._stored.get(each, [])]
            yield self._source.page({}, gone=gone)
            for each in ids:
                self._marks.pop(each, None)

    def _find(self, id: int, wanted: Mapping[int, Record]) -> Iterator[Listing]:
        """Discord lists neither a deleted channel nor one that is hidden from the bot."""
        mark = self._marks[id]
        if mark.parent and (mark.parent in self._lacking or mark.parent not in wanted):
            return
        if mark.is_hidden:
            raise _Lacking(VIEW)
        if self._cursor.is_walking or not mark.parent or _is_recent(mark.last or 0):
            channel = self._channel(id)
            if channel["type"] in THREADS and _parent(channel) in wanted:
                yield from self._read(channel)

    def _read_archives(self, channel: Record, seen: set[int]) -> Iterator[Listing]:
        paths = ["threads/archived/public"]
        if channel["type"] == TEXT:
            may_see_all = self._member.permissions(channel) & MANAGE_THREADS
            paths.append(f"{'' if may_see_all else 'users/@me/'}threads/archived/private")
        for path in paths:
            threads = yield from self._archived(f"channels/{channel['id']}/{path}")
            # Oldest first, since the next poll stops at the first page that holds nothing new.
            for thread in reversed(threads):
                if thread["id"] not in seen:
                    seen.add(thread["id"])
                    yield from self._guarded(thread["id"], self._read(thread))

    def _archived(self, path: str) -> Generator[Listing, None, list[Record]]:
        threads: dict[int, Record] = {}
        before: dict[str, str | int] = {}
        while True:
            reply = self._api.one(path, "threads", "has_more", limit=PAGE, **before)
            page = [t for t in self._api.listed(reply["threads"]) if t["id"] not in threads]
            threads |= {each["id"]: each for each in page}
            has_news = any(self._marks.get(t["id"], _Mark()).last != _last(t) for t in page)
            if not (page and reply["has_more"] and (has_news or self._cursor.is_walking)):
                return list(threads.values())
            archived_at = string(record(page[-1].get("thread_metadata")).get("archive_timestamp"))
            before = {"before": page[-1]["id"] if "@me" in path else archived_at}
            yield self._source.page({})

    def _read(self, channel: Record) -> Iterator[Listing]:
        mark, cursor = self._marks[channel["id"]], self._cursor
        mark.parent = _parent(channel) if channel["type"] in THREADS else 0
        if mark.parent in self._lacking:
            return
        mark.is_hidden = False
        if channel["type"] not in WITH_MESSAGES:
            return
        if mark.last is None or (cursor.is_walking and mark.walk != cursor.walk):
            yield from self._read_from(channel, mark.resume, mark)
            mark.walk, mark.resume = cursor.walk, 0
        elif mark.last != _last(channel) or _is_recent(mark.last):
            yield from self._read_end(channel)
        mark.last = _last(channel)

    def _read_end(self, channel: Record) -> Iterator[Listing]:
        """The latest page, and whatever lies between that and what is stored."""
        page, stored = self._page(channel), self._stored.get(channel["id"], [])
        oldest = page[0]["id"] if len(page) == PAGE else 0
        start = next((first for first in stored if first >= oldest), None) if oldest else 0
        if start is not None:
            messages = self._messages(each for each in page if each["id"] >= start)
            found = self._conversations(channel, messages)
            # Nothing is purged on the word of a page that was only assumed to be the whole.
            if page and (oldest or not stored or page[0]["id"] <= stored[0]):
                yield self._listing(channel, found, start, None)
                return
        yield from self._read_from(channel, stored[-1] if stored and oldest else 0, _Mark())

    def _read_from(self, channel: Record, start: int, mark: _Mark) -> Iterator[Listing]:
        """Forwards. A page's last conversation is held back, since the next page may add to it."""
        stored, after, held = (
            self._stored.get(channel["id"], []),
            max(start - 1, 0),
            list[Message](),
        )
        while True:
            page = self._page(channel, after=after)
            if page and page[0]["id"] <= after:
                raise self._api.misread()
            if not page and (stored or _last(channel) > after):
                self._require_history(channel)
            after = page[-1]["id"] if page else after
            held += self._messages(page)
            found = self._conversations(channel, held)
            if not page or (len(page) < PAGE and after >= max(stored, default=0)):
                yield self._listing(channel, found, start, None)
                return
            end = found.pop().first if found else after + 1
            yield self._listing(channel, found, start, end)
            start = mark.resume = end
            held = [message for message in held if message.id >= end]

    def _page(self, channel: Record, **params: int) -> list[Record]:
        """Oldest first. Discord gives the newest first, whichever way it is paged."""
        page = self._api.many(f"channels/{channel['id']}/messages", limit=PAGE, **params)
        if not all(isinstance(each.get("content"), str) for each in page):
            raise self._api.misread()
        if any(each["type"] in SPOKEN and not text_of(each, {}) for each in page):
            self._api.require_content_intent()  # It may have been switched off during the walk.
        return sorted(page, key=lambda each: each["id"])

    def _require_history(self, channel: Record) -> None:
        """Without that permission a page is empty, with no error. It can be lost at any time."""
        holder = self._channel(_parent(channel) if channel["type"] in THREADS else channel["id"])
        member = Membership(self._api, self._source.guild, self._bot)
        if permission := _missing(member, holder, channel):
            raise _Lacking(permission)

    def _listing(
        self, channel: Record, found: list[Conversation], start: int, end: int | None
    ) -> Listing:
        """All that the channel holds from `start` up to `end`."""
        id, firsts = channel["id"], {each.first for each in found}
        gone = [
            f"{id}/{first}"
            for first in self._stored.get(id, [])
            if start <= first < (end or 2**64) and first not in firsts
        ]
        return self._source.page({f"{id}/{c.first}": c.document() for c in found}, gone=gone)

    def _conversations(self, channel: Record, messages: list[Message]) -> list[Conversation]:
        is_thread = channel["type"] in THREADS
        holder, own = name_in(self._holder(channel), "name"), name_in(channel, "name")
        title = title_of(name_in(self._member.guild, "name"), holder, own * is_thread)
        return conversations(messages, title, is_thread)

    def _messages(self, page: Iterable[Record]) -> list[Message]:
        messages = []
        for each in page:
            earlier = record(each.get("referenced_message"))
            if each["type"] == THREAD_STARTER:  # It stands for the message that began the thread.
                messages.append(self._message(earlier | {"id": each["id"]}))
            elif each["type"] in SPOKEN:
                messages.append(self._message(each, self._message(earlier) if earlier else None))
        return [message for message in messages if message.text]

    def _message(self, said: Record, reply_to: Message | None = None) -> Message:
        people = {f"@{snowflake(p.get('id'))}": _person(p) for p in records(said.get("mentions"))}
        return Message(
            snowflake(said.get("id")),
            _person(said.get("author")),
            text_of(said, self._names | people if people else self._names),
            is_edited=bool(said.get("edited_timestamp")),
            reply_to=reply_to,
        )

    def _chosen(self) -> list[Record]:
        """The channel or thread that the source names, or a category's channels."""
        id, guild = self._source.channel, self._source.guild
        try:
            channel = self._channels.get(id) or self._channel(id)
        except Refused as refusal:
            if not refusal.is_deleted:
                self._lacking[id] = VIEW
                return []
            channel = {}
        if id not in self._channels and snowflake(channel.get("guild_id")) != guild:
            raise SourceUnavailable(
                f"Discord server {guild} has no channel {id}. {KEPT} Check the id."
            )
        if channel["type"] == CATEGORY:
            return [each for each in self._channels.values() if _parent(each) == id]
        return [channel]

    def _channel(self, id: int) -> Record:
        return self._api.listed([self._api.one(f"channels/{id}")])[0]

    def _holder(self, channel: Record) -> Record:
        """A thread has its channel's permissions."""
        return self._channels.get(_parent(channel), {}) if channel["type"] in THREADS else channel

    def _problems(self) -> Iterator[str]:
        for permission, name in _PERMISSIONS.items():
            ids = [id for id, lacked in self._lacking.items() if lacked == permission]
            if names := [f"#{self._names.get(f'#{id}') or id}" for id in ids]:
                more = f" and {len(names) - MOST_NAMED:,} more" * (len(names) > MOST_NAMED)
                yield (
                    f"The Discord bot lacks {name} in {', '.join(names[:MOST_NAMED])}{more}, "
                    f"so nothing is read there. {KEPT} Give its role that permission."
                )

    def _not_a_member(self) -> SourceUnavailable:
        return SourceUnavailable(
            f"The Discord bot is not in a server with the id {self._source.guild}. {KEPT} "
            "Check the id, and invite the bot."
        )


def _missing(member: Membership, holder: Record, channel: Record) -> int:
    """The first permission that the bot lacks for reading the channel, or 0."""
    needed = [VIEW, HISTORY, *[CONNECT] * (channel["type"] in (VOICE, STAGE))]
    granted = member.permissions(holder)
    return next((each for each in needed if not granted & each), 0)


def _parent(channel: Record) -> int:
    return snowflake(channel.get("parent_id"))


def _last(channel: Record) -> int:
    return snowflake(channel.get("last_message_id"))


def _is_recent(message: int) -> bool:
    return time.time() - time_of(message).timestamp() < DAY_SECONDS


def _person(user: object) -> str:
    return name_in(user, "global_name", "username") or "Unknown"
