"""Discord's REST API, within its rate limits, and the permissions that a bot has there."""

import hashlib
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from typing import Any

import httpx2

from signet_sync.sources.discord.conversations import snowflake
from signet_sync.sources.http import Http
from signet_sync.sources.remote import KEPT, RateLimited
from signet_sync.sources.source import SourceUnavailable
from signet_sync.transcripts.records import Record, record, records

API_URL = "https://discord.com/api/v10"
TOKEN_NAMES = ("DISCORD_BOT_TOKEN", "DISCORD_TOKEN")
REQUESTS_A_SECOND = 45  # A bot may send 50.
# A channel's limit resets every few seconds, which is too often to end a walk for.
PATIENCE_SECONDS = 10.0
MOST_REFUSALS = 3
UNKNOWN_CHANNEL = 10003
ADMINISTRATOR, VIEW, HISTORY, CONNECT, MANAGE_THREADS = (1 << n for n in (3, 10, 16, 20, 34))
_CONTENT_INTENT = 1 << 18 | 1 << 19


class Refused(Exception):
    """A 403 or 404 of Discord's own, which concerns one server or channel."""

    def __init__(self, code: int) -> None:
        self.is_deleted = code == UNKNOWN_CHANNEL


@dataclass
class _Limits:
    next_request: float = 0
    buckets: dict[str, str] = field(default_factory=dict)  # By route.
    spent_until: dict[tuple[str, str], float] = field(default_factory=dict)  # By bucket and id.


@cache
def _limits_of(bot: bytes) -> _Limits:
    """They belong to the bot, so they outlast a walk and are shared between its sources."""
    return _Limits()


class Api(Http):
    def __init__(self, base: str | None, token: str) -> None:
        token = token.removeprefix("Bot ")
        agent = f"DiscordBot (signet-mcp, {version('signet-mcp')})"
        super().__init__(base or API_URL, {"Authorization": f"Bot {token}", "User-Agent": agent})
        self._limits = _limits_of(hashlib.sha256(f"{self.base} {token}".encode()).digest())

    def one(self, path: str, *needed: str, **params: str | int) -> Record:
        """Raises Refused, SourceUnavailable or RateLimited, as `many` does."""
        found = self._fetch(path, params)
        if not isinstance(found, dict) or not found.keys() >= set(needed):
            raise self.misread()
        return found

    def many(self, path: str, **params: str | int) -> list[Record]:
        return self.listed(self._fetch(path, params))

    def listed(self, found: object) -> list[Record]:
        """A reply of the wrong shape must not pass for an empty one."""
        if not isinstance(found, list) or not all(
            snowflake(record(each).get("id")) and type(each.get("type")) is int for each in found
        ):
            raise self.misread()
        return [each | {"id": snowflake(each["id"])} for each in found]

    def misread(self) -> SourceUnavailable:
        return SourceUnavailable(
            f"{self.host} did not answer as Discord's API does. {KEPT} Check --api-url."
        )

    def require_content_intent(self) -> None:
        """Without it, Discord gives every message with its text left out, and no error."""
        if not _bits(self.one("applications/@me", "id").get("flags")) & _CONTENT_INTENT:
            raise SourceUnavailable(
                f"The Discord bot lacks the Message Content intent, so it is shown no text. {KEPT} "
                "Switch the intent on in the Developer Portal, under Bot."
            )

    def _fetch(self, path: str, params: Mapping[str, str | int]) -> Any:
        limits, route = self._limits, re.sub(r"\d+", "", path)
        major = "".join(re.findall(r"\d+", path)[:1])
        for _ in range(MOST_REFUSALS):
            spent_until = limits.spent_until.get((limits.buckets.get(route, route), major), 0)
            _wait(max(spent_until, limits.next_request) - time.monotonic())
            limits.next_request = time.monotonic() + 1 / REQUESTS_A_SECOND
            reply = self.get(path, params, follow=False)
            self._note_limit(route, major, reply.headers)
            if reply.status_code != 429:
                return self._body(reply)
            seconds = _seconds(_error_in(reply).get("retry_after"))
            if (seconds := seconds or _seconds(reply.headers.get("retry-after"))) is None:
                break
            _wait(seconds)
        raise RateLimited

    def _note_limit(self, route: str, major: str, headers: httpx2.Headers) -> None:
        limits, now = self._limits, time.monotonic()
        bucket = limits.buckets[route] = headers.get("x-ratelimit-bucket", route)
        limits.spent_until = {key: end for key, end in limits.spent_until.items() if end > now}
        if headers.get("x-ratelimit-remaining") == "0":
            seconds = _seconds(headers.get("x-ratelimit-reset-after")) or 0
            limits.spent_until[bucket, major] = now + seconds

    def _body(self, reply: httpx2.Response) -> Any:
        status = reply.status_code
        if status == 200:
            return self.json(reply)
        if status == 401:
            raise SourceUnavailable(
                f"Discord does not accept the token as a bot's. {KEPT} Reset it in the Developer "
                f"Portal, under Bot, and store it with `signet secret put {TOKEN_NAMES[0]}`."
            )
        code = _error_in(reply).get("code")
        if (status, code) in ((404, UNKNOWN_CHANNEL), (404, 10004), (403, 50001), (403, 50013)):
            raise Refused(_bits(code))
        raise SourceUnavailable(
            f"{self.host} answered {status}{f' (code {code})' * (type(code) is int)}. {KEPT} "
            "Check the address and your network."
        )


class Membership:
    """A bot's roles in a server, as they are now."""

    def __init__(self, api: Api, guild: int, bot: int) -> None:
        self._guild_id, self._bot = guild, bot
        self.guild = api.one(f"guilds/{guild}", "roles")
        roles = api.one(f"guilds/{guild}/members/{bot}", "roles")["roles"]
        self._roles = {*map(snowflake, roles if isinstance(roles, list) else [])}

    def permissions(self, channel: Record) -> int:
        """The roles' own, then the channel's overwrites for everyone, those roles and the bot."""
        granted = 0
        for role in records(self.guild["roles"]):
            if snowflake(role.get("id")) in {self._guild_id, *self._roles}:
                granted |= _bits(role.get("permissions"))
        if granted & ADMINISTRATOR or snowflake(self.guild.get("owner_id")) == self._bot:
            return -1
        for targets in ({self._guild_id}, self._roles, {self._bot}):
            allowed = denied = 0
            for each in records(channel.get("permission_overwrites")):
                if snowflake(each.get("id")) in targets:
                    allowed |= _bits(each.get("allow"))
                    denied |= _bits(each.get("deny"))
            granted = granted & ~denied | allowed
        return granted


def _wait(seconds: float) -> None:
    if seconds > PATIENCE_SECONDS:
        raise RateLimited(seconds)
    time.sleep(max(seconds, 0))


def _seconds(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= (seconds := float(value)) < math.inf:
            return seconds
    return None


def _bits(value: Any) -> int:
    with suppress(TypeError, ValueError, OverflowError):
        return int(value)
    return 0


def _error_in(reply: httpx2.Response) -> Record:
    with suppress(ValueError, RecursionError):
        return record(reply.json())
    return {}
