"""A Discord server and an export of one, as places for the contract suite."""

import json
import re
from datetime import UTC, datetime, timedelta
from itertools import islice

from signet_sync.sources.discord.server import DiscordSource
from signet_sync.sources.remote import Access
from tests.sources.discord_mock import EPOCH, GUILD, TOKEN, Discord, time_of
from tests.sources.places import Place

DAY = 24 * 60


def id_at(minutes):
    time = datetime(2024, 3, 1, 10, tzinfo=UTC) + timedelta(minutes=minutes)
    return (time - EPOCH) // timedelta(milliseconds=1) << 22 | 4321


def exported_message(minutes, text, author="Ada", **fields):
    person = {"id": "7", "name": author.lower(), "nickname": author, "isBot": False, "roles": []}
    return {
        **{"id": str(id_at(minutes)), "type": "Default"},
        **{"timestamp": time_of(id_at(minutes)).isoformat(), "timestampEdited": None},
        **{"isPinned": False, "content": text, "author": person},
        **{name: [] for name in ("attachments", "embeds", "stickers", "reactions", "mentions")},
        **fields,
    }


def write_export(path, messages, exported="2024-04-01T00:00:00+00:00", **channel):
    """As DiscordChatExporter writes JSON."""
    about = {"id": "500", "type": "GuildTextChat", "categoryId": "4", "category": "Text channels"}
    export = {
        "guild": {"id": GUILD, "name": "Birders", "iconUrl": ""},
        "channel": about | {"name": "general", "topic": None} | channel,
        "dateRange": {"after": None, "before": None},
        "exportedAt": exported,
        "messages": messages,
        "messageCount": len(messages),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(export, indent=2, ensure_ascii=False))
    return path


class DiscordServer(Place):
    def __init__(self, path):
        self.discord = Discord()
        self.discord.now = datetime.now(UTC) - timedelta(days=2)
        self.location, self.options = f"discord:{GUILD}", {"api_url": self.discord.url}
        self._channel = self.discord.channel("general")

    def prepare(self, signet):
        store_token(signet)

    def close(self):
        self.discord.close()

    def add(self, *texts):
        for text in texts:  # A day's pause begins a new conversation.
            self._last = self.discord.say(self._channel, text, minutes=DAY)

    def edit_last(self, text):
        self.discord.edit(self._last, text)

    def delete_last(self):
        self.discord.delete(self._last)

    def break_listing(self):
        role, self.discord.role = self.discord.role, 0
        return lambda: setattr(self.discord, "role", role)


class DiscordExport(Place):
    def __init__(self, path):
        self.path, self._texts = path.with_suffix(".json"), []
        self.location = str(self.path)

    def add(self, *texts):
        self._texts += texts
        messages = [exported_message(at * DAY, text) for at, text in enumerate(self._texts)]
        write_export(self.path, messages)

    def edit_last(self, text):
        self._texts.pop()
        self.add(text)

    def delete_last(self):
        self._texts.pop()
        self.add()

    def break_listing(self):
        self.path.write_text(self.path.read_text()[:-200])
        return self.add


def store_token(signet, name="DISCORD_BOT_TOKEN", token=TOKEN):
    done = signet.run("secret", "put", name, stdin=token)
    assert done.returncode == 0, done.stderr


class Reader:
    """Stores a source's pages as the leader does, for tests that need no leader."""

    def __init__(self, open_source):
        self._open = open_source
        self.known, self.documents, self.cursor, self.problems = {}, {}, "", []

    def walk(self, most_pages=None, **access):
        source, self.problems = self._open(**access), []
        for page in islice(source.walk(self.known, self.cursor), most_pages):
            self.known.update(page.items)
            self.documents.update(zip(page.items, source.read([*page.items]), strict=True))
            for key in page.gone:
                del self.known[key], self.documents[key]
            self.cursor = self.cursor if page.cursor is None else page.cursor
            self.problems += page.problems
        return self

    def texts(self):
        documents = sorted(self.documents.values(), key=lambda each: each.time)
        return [each.chunks[0].text for each in documents]

    def said(self):
        return sorted(re.findall(r"\): (.*)", "\n".join(self.texts())))


def reader_of(discord, channel=None):
    def open_source(**options):
        access = Access(secret=lambda names: TOKEN, api_url=discord.url, **options)
        return DiscordSource(f"discord:{GUILD}" + f"/{channel}" * bool(channel), access)

    return Reader(open_source)
