"""Discord's messages, and how they are grouped into conversations that can be read alone."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from signet_sync.sources.source import Chunk, Document
from signet_sync.transcripts.records import Record, identifier, record, records, string

LINKS = "https://discord.com/channels/"
EPOCH = datetime(2015, 1, 1, tzinfo=UTC)
# A pause ends a conversation that says enough by itself. A lone question waits for its answer.
PAUSE, LONG_PAUSE = timedelta(minutes=30), timedelta(hours=24)
ENOUGH_CHARACTERS, MOST_CHARACTERS, MOST_MESSAGES = 300, 1200, 25
QUOTED_CHARACTERS = 300

_ID = re.compile(r"[0-9]{1,20}")
_MARKUP = re.compile(r"<(@&|@!?|#|t:|a?:\w{1,32}:)([0-9]{1,20})(?::[a-zA-Z])?>")
_LIKE_A_HEADING = re.compile(r"^(?=.{0,120}?\((?:[\d-]{10} )?\d\d:\d\d.{0,500}?\):)", re.MULTILINE)
_SENTENCES = re.compile(r".*(?:[.!?](?=\s)|\n)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Message:
    id: int
    author: str
    text: str
    is_edited: bool = False
    reply_to: "Message | None" = None


@dataclass(frozen=True)
class Conversation:
    title: str
    first: int
    author: str
    text: str

    def document(self) -> Document:
        chunks = [Chunk(f"{self.title}\n{self.text}", span="")]
        return Document(chunks, title=self.title, author=self.author, time=time_of(self.first))


def snowflake(value: object) -> int:
    """Discord's id, or 0 if the value is not one."""
    text = identifier(value).strip()
    return int(text) if _ID.fullmatch(text) and int(text) < 2**64 else 0


def time_of(snowflake: int) -> datetime:
    return EPOCH + timedelta(milliseconds=snowflake >> 22)


def snowflake_at(time: datetime) -> int:
    return max((time - EPOCH) // timedelta(milliseconds=1), 0) << 22


def name_in(holder: object, *fields: str) -> str:
    """The first of the fields that is filled in, on one line."""
    names = (" ".join(string(record(holder).get(field)).split()) for field in fields)
    return next(filter(None, names), "")


def title_of(server: str, channel: str, thread: str = "") -> str:
    return " > ".join(filter(None, [server, channel and f"#{channel}", thread]))


def text_of(message: Record, names: Mapping[str, str]) -> str:
    """All that a message says, in the API's form or DiscordChatExporter's.

    `names` maps "@ID", "@&ID" and "#ID" to the name of a person, a role and a channel.
    """
    snapshots = [each.get("message") for each in records(message.get("message_snapshots"))]
    forwards = records([*snapshots, message.get("forwardedMessage")])
    parts = [_own_text(message), *(f"[forwarded] {_own_text(each)}" for each in forwards)]
    return _MARKUP.sub(lambda found: _readable(found, names), "\n".join(parts)).strip()


def conversations(messages: Iterable[Message], title: str, is_thread: bool) -> list[Conversation]:
    """Messages come oldest first. Starting again from any conversation gives the same cuts."""
    return [
        Conversation(title, group[0].id, group[0].author, "\n".join(_lines(group)))
        for group in _groups(messages, is_thread)
    ]


def _groups(messages: Iterable[Message], is_thread: bool) -> Iterator[list[Message]]:
    """A message is never cut, so intake sees a private key or a private span whole."""
    group: list[Message] = []
    size = 0
    for message in messages:
        if group:
            is_enough = size >= ENOUGH_CHARACTERS
            pause = time_of(message.id) - time_of(group[-1].id)
            is_over = not is_thread and pause >= (PAUSE if is_enough else LONG_PAUSE)
            is_full = is_enough and size + len(message.text) > MOST_CHARACTERS
            if is_over or is_full or len(group) == MOST_MESSAGES:
                yield group
                group, size = [], 0
        group.append(message)
        size += len(message.text)
    if group:
        yield group


def _lines(group: list[Message]) -> Iterator[str]:
    day, present = None, {message.id for message in group}
    for message in group:
        time = time_of(message.id)
        notes = [f"{time:%H:%M}" if time.date() == day else f"{time:%Y-%m-%d %H:%M} UTC"]
        day = time.date()
        if message.is_edited:
            notes.append("edited")
        if earlier := message.reply_to:
            quote = "" if earlier.id in present else _quote(earlier.text)
            notes.append(f"replying to {earlier.author}" + (f' "{quote}"' if quote else ""))
        # A line of a message must not pass for another person's message.
        first, *rest = message.text.splitlines()
        body = "\n".join([first, *(_LIKE_A_HEADING.sub("> ", line) for line in rest)])
        yield f"{message.author} ({', '.join(notes)}): {body}"


def _quote(text: str) -> str:
    """Only what intake would treat as it treats the whole: one line, cut between sentences."""
    line, _, rest = text[: QUOTED_CHARACTERS + 1].partition("\n")
    if len(line) > QUOTED_CHARACTERS:
        line, rest = found[0] if (found := _SENTENCES.match(line)) else "", line
    if not line or "private" in line.lower():
        return ""
    return " ".join(line.split()) + " …" * bool(rest)


def _own_text(message: Record) -> str:
    parts = [string(message.get("content")), *_component_texts(message)]
    for embed in records(message.get("embeds")):
        fields = [
            f"{string(field.get('name'))}: {string(field.get('value'))}"
            for field in records(embed.get("fields"))
        ]
        said = [string(embed.get("title")), string(embed.get("description")), *fields]
        parts += ["[embed] " + "\n".join(filter(None, said))] if any(said) else []
    if poll := record(message.get("poll")):
        answers = [name_in(each.get("poll_media"), "text") for each in records(poll.get("answers"))]
        parts.append(f"[poll] {name_in(poll.get('question'), 'text')} {' / '.join(answers)}")
    # Their links expire, and carry a signature.
    files = records(message.get("attachments"))
    parts += [f"[file: {name_in(each, 'filename', 'fileName')}]" for each in files]
    stickers = records(message.get("sticker_items") or message.get("stickers"))
    parts += [f"[sticker: {name_in(each, 'name')}]" for each in stickers]
    return "\n".join(filter(None, parts))


def _component_texts(message: Record) -> Iterator[str]:
    waiting = records(message.get("components"))[::-1]
    while waiting:
        component = waiting.pop()
        yield string(component.get("content"))
        waiting += records(component.get("components"))[::-1]


def _readable(markup: re.Match[str], names: Mapping[str, str]) -> str:
    kind, number = markup[1].rstrip("!"), markup[2]
    if kind == "t:" and len(number) <= 10:
        return f"{datetime.fromtimestamp(int(number), UTC):%Y-%m-%d %H:%M} UTC"
    if kind.endswith(":"):
        return markup[0] if kind == "t:" else kind.removeprefix("a")
    return kind[0] + (names.get(kind + number) or number)
