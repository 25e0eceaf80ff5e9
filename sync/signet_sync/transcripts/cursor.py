"""Cursor: messages with no ids, no folder and no tool results. Only a prompt has a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import Record, moment, record, records, string, text
from signet_sync.transcripts.turns import Item
from signet_sync.typed_text import Blocks

_STAMP = re.compile(
    r"<timestamp>\w+, (\w{3} \d\d?, \d{4}, \d\d?:\d\d)\s([AP]M) "
    r"\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>"
)
_BOILERPLATE = Blocks("timestamp", "user_info", "attached_files", "rules")


class CursorAgent(Parser):
    marker = re.compile(rb'"role"')

    @staticmethod
    def recognises(row: Record) -> bool:
        has_content = "content" in record(row.get("message"))
        return has_content and row.keys() == {"role", "message"}

    def read(self, row: Record) -> list[Item]:
        session, role = self.session, row.get("role")
        if role not in ("user", "assistant"):
            return []
        if not session.key:
            self._begin()
        content = record(row.get("message")).get("content")
        words = text(content)
        if role == "user" and (stamp := _time_in(words)):
            self.notes["time"] = stamp.isoformat()
        self.notes["messages"] = number = self.notes.get("messages", 0) + 1
        place = f"{session.thread or session.key}:{number}", moment(self.notes.get("time"))
        if role == "user":
            return session.prompted(_query_in(words), *place)
        items = session.replied(words.removesuffix("[REDACTED]"), *place)
        for index, part in enumerate(records(content)):
            if part.get("type") == "tool_use":
                items += session.called(*_tool_of(part), f"{number}.{index}", *place)
        return items

    def _begin(self) -> None:
        """It lies under `<project>/agent-transcripts`, a subagent's in `<session>/subagents`."""
        path, session = self.path.absolute(), self.session
        session.delegated = path.parent.name == "subagents"
        session.key = (session.delegated and path.parent.parent.name) or path.stem
        session.thread = path.stem if session.delegated else ""
        if root := next((each for each in path.parents if each.name == "agent-transcripts"), None):
            folders = list(_folders_named(f"{_slug(root.parent.name)}-", Path("/")))
            session.cwd = str(folders[0]) if len(folders) == 1 else ""


def _query_in(message: str) -> str:
    """What surrounds the query is the editor's."""
    _, opening, rest = message.partition("<user_query>")
    return rest.rsplit("</user_query>", 1)[0] if opening else _BOILERPLATE.strip(message)


def _time_in(message: str) -> datetime | None:
    if found := _STAMP.search(message.partition("<user_query>")[0]):
        clock, half, sign, hours, minutes = found.groups()
        offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        with suppress(ValueError):
            zone = timezone(-offset if sign == "-" else offset)
            return datetime.strptime(clock + half, "%b %d, %Y, %I:%M%p").replace(tzinfo=zone)
    return None


def _tool_of(part: Record) -> tuple[str, object]:
    name, given = string(part.get("name")), record(part.get("input"))
    if name == "CallMcpTool":
        return f"{string(given.get('server'))}_{string(given.get('toolName'))}", given.get(
            "arguments"
        )
    return name, part.get("input")


def _folders_named(slug: str, parent: Path) -> Iterator[Path]:
    """Cursor writes a project's path with dashes for all punctuation, so only the disk can tell."""
    with suppress(OSError):
        for child in parent.iterdir():
            start = f"{_slug(child.name)}-"
            if slug.startswith(start) and child.is_dir():
                rest = slug.removeprefix(start)
                yield from _folders_named(rest, child) if rest else [child]


def _slug(name: str) -> str:
    return re.sub("[^A-Za-z0-9]+", "-", name).strip("-")
